#include "demo/app/ui/dialogs.h"

#include <algorithm>

#include "demo/app/ui/widgets.h"

namespace pinna::demo {

void dialog(const char* title, bool open, float width, const std::function<void(Box&)>& content) {
  if (open && !ImGui::IsPopupOpen(title)) ImGui::OpenPopup(title);
  const ImVec2 window = ImGui::GetIO().DisplaySize;
  ImGui::SetNextWindowPos({window.x / 2, window.y / 2}, ImGuiCond_Always, {0.5F, 0.5F});
  ImGui::PushStyleVar(ImGuiStyleVar_WindowPadding, px(24, 20));
  ImGui::PushStyleVar(ImGuiStyleVar_WindowRounding, px(corner + 5));
  const bool shown = ImGui::BeginPopupModal(
      title, nullptr, ImGuiWindowFlags_NoTitleBar | ImGuiWindowFlags_NoMove | ImGuiWindowFlags_AlwaysAutoResize);
  ImGui::PopStyleVar(2);
  if (!shown) return;
  if (open) {
    const ImVec2 origin = ImGui::GetCursorScreenPos();
    Box area{origin.x, origin.y, origin.x + std::min(px(width), window.x - px(80)), origin.y};
    label(area.cut_top(px(28), px(gap)), title, TextStyle::title, colour::text);
    content(area);
    ImGui::SetCursorScreenPos(origin);
    ImGui::Dummy({area.width(), area.top - origin.y});
  } else {
    ImGui::CloseCurrentPopup();
  }
  ImGui::EndPopup();
}

Box cut_button_row(Box& area) {
  area.cut_top(px(margin));
  return area.cut_top(px(control_height + 2));
}

void draw_question(App& app) {
  dialog(question_title, app.question().has_value(), 420, [&app](Box& area) {
    const Question question = *app.question();
    paragraph(area, question.text, TextStyle::body, colour::muted);
    Box row = cut_button_row(area);
    if (Button{.text = "Export\u2026", .look = Button::Look::primary}.at_right(row)) app.answer(Answer::export_first);
    if (Button{.text = "Go back"}.at_right(row)) app.answer(Answer::go_back);
    if (Button{.text = question.discard_label.c_str(), .look = Button::Look::danger}.at_left(row))
      app.answer(Answer::discard);
  });
}

}  // namespace pinna::demo
