#include "demo/app/ui/search_bar.h"

#include <fmt/core.h>
#include <imgui_stdlib.h>

#include <algorithm>
#include <utility>

#include "demo/app/ui/widgets.h"

namespace pinna::demo {

const Match* SearchBar::current(const Document& document) const {
  const std::vector<Match>& matches = document.transcript.matches();
  return current_ < matches.size() ? &matches[current_] : nullptr;
}

bool SearchBar::draw(Document& document, Box row) {
  Box field = row.cut_right(std::min(px(240), row.width() * 0.4F), px(gap));
  fill(field, colour::surface, px(corner));
  draw_icon(Icon::search, field.cut_left(px(32)).centre(), px(15), colour::muted);
  fonts().font(TextStyle::body, query_);
  ImGui::SetCursorScreenPos(field.min());
  ImGui::SetNextItemWidth(field.width() - px(gap));
  ImGui::PushStyleColor(ImGuiCol_FrameBg, 0);
  ImGui::PushStyleVar(ImGuiStyleVar_FramePadding, ImVec2(0, (field.height() - ImGui::GetFontSize()) / 2));
  if (std::exchange(wants_focus_, false)) ImGui::SetKeyboardFocusHere();
  const std::string before = query_;
  if (ImGui::InputTextWithHint("##search", "Search", &query_,
                               ImGuiInputTextFlags_EnterReturnsTrue | ImGuiInputTextFlags_AutoSelectAll)) {
    step(ImGui::GetIO().KeyShift ? -1 : 1);
    focus();
  }
  ImGui::PopStyleVar();
  ImGui::PopStyleColor();

  const bool changed = std::exchange(document_id_, document.id) != document.id || query_ != before;
  if (changed) document.transcript.search(query_);
  const int64_t count = std::ssize(document.transcript.matches());
  if (changed || std::cmp_greater_equal(current_, count)) current_ = 0;
  if (!query_.empty()) {
    if (Button{"", Icon::down, "Next match (F3)", Button::Look::quiet, count > 0}.draw(row.cut_right(px(28)))) step(1);
    if (Button{"", Icon::up, "Previous match (Shift+F3)", Button::Look::quiet, count > 0}.draw(
            row.cut_right(px(28), px(gap))))
      step(-1);
  }
  const int steps = std::exchange(pending_step_, 0);
  if (count > 0) current_ = ((static_cast<int64_t>(current_) + steps) % count + count) % count;
  if (!query_.empty())
    label(row, count > 0 ? fmt::format("{} of {}", current_ + 1, count) : "No match", TextStyle::small, colour::muted,
          Align::right);
  label(row, "Transcript", TextStyle::strong, colour::text);
  return count > 0 && (changed || steps != 0);
}

}  // namespace pinna::demo
