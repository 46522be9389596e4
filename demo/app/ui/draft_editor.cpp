#include "demo/app/ui/draft_editor.h"

#include <algorithm>

#include "demo/app/ui/speaker_label.h"
#include "demo/app/ui/text_field.h"
#include "demo/app/ui/widgets.h"

namespace pinna::demo {
namespace {

constexpr TextField text_field{.id = "draft", .style = TextStyle::reading, .has_lines = true};
constexpr TextField from_field{.id = "draft's start", .style = TextStyle::time};
constexpr TextField to_field{.id = "draft's end", .style = TextStyle::time};
constexpr float padding = 6;
constexpr float times_width = 100;
constexpr float button_height = 28;

float text_width(float row_width) { return row_width - 3 * px(padding) - px(times_width); }

DraftAction draw_buttons(const Document& document, Box row) {
  const EditableTranscript& transcript = document.transcript;
  const size_t index = document.draft->segment;
  const bool is_roomy = row.width() >= px(transcript.speakers().size() > 1 ? 400 : 280);
  DraftAction action = DraftAction::none;
  const auto offer = [&](DraftAction offered, const char* text, Icon icon, const char* hint, bool enabled = true) {
    const Button button{is_roomy || icon == Icon::none ? text : "", icon, hint, Button::Look::quiet, enabled};
    if (button.draw(row.cut_left(button.width()))) action = offered;
  };
  offer(DraftAction::split, "Split", Icon::split, "Split at the caret (Ctrl+Enter)");
  offer(DraftAction::merge, "Merge", Icon::merge, "Merge with the next (Ctrl+J)", index + 1 < transcript.size());
  offer(DraftAction::remove, "Delete", Icon::close, "Delete this segment");
  if (transcript.speakers().size() > 1) {
    offer(DraftAction::next_speaker, speaker_name(transcript[index].speaker).c_str(), Icon::none,
          "Give this segment to the next speaker");
  }
  constexpr std::string_view hint = "Shift+Enter breaks a line";
  if (row.width() > text_size(hint, TextStyle::small).x)
    label(row, hint, TextStyle::small, colour::faint, Align::right);
  return action;
}

}  // namespace

void focus_draft() { text_field.focus(); }

float draft_height(const Draft& draft, float width) {
  return text_field.height(draft.text, text_width(width)) + px(button_height) + 3 * px(padding);
}

DraftAction draw_draft(Document& document, Box row) {
  Draft& draft = *document.draft;
  const bool is_left = ImGui::IsMouseClicked(ImGuiMouseButton_Left) &&
                       !ImGui::IsMouseHoveringRect(row.min(), row.max()) &&
                       ImGui::IsWindowHovered(ImGuiHoveredFlags_AllowWhenBlockedByActiveItem) &&
                       ImGui::IsMouseHoveringRect({row.left, -FLT_MAX}, {row.right, FLT_MAX});
  fill(row, colour::surface, px(corner));
  row = row.inset(px(padding), px(padding));
  Box times = row.cut_left(px(times_width), px(padding));
  const Box buttons = row.cut_bottom(px(button_height), px(padding));

  DraftAction action = is_left ? DraftAction::commit : DraftAction::none;
  const auto draw_field = [&action](const TextField& field, const Box& box, std::string& text) {
    const TextField::Result result = field.draw(box, text);
    if (result == TextField::Result::entered) action = DraftAction::commit;
    if (result == TextField::Result::cancelled) action = DraftAction::discard;
    if (result != TextField::Result::none) stop_typing();
  };
  draw_field(text_field, row, draft.text);
  if (text_field.has_focus()) draft.caret = typing_caret();
  draw_field(from_field, times.cut_top(px(31), px(padding)), draft.from);
  draw_field(to_field, times.cut_top(px(31)), draft.to);
  const DraftAction pressed = draw_buttons(document, buttons);
  return pressed != DraftAction::none ? pressed : action;
}

}  // namespace pinna::demo
