#include "demo/app/ui/search_bar.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "demo/app/state/editing.h"
#include "demo/app/ui/text_field.h"
#include "demo/app/ui/widgets.h"

namespace pinna::demo {
namespace {

constexpr TextField query_field{.id = "search", .hint = "Search", .has_frame = false};
constexpr TextField replacement_field{.id = "replacement", .hint = "Replace with", .has_frame = false};

// Draws the background and the icon of a field, and returns the room that is left.
Box draw_well(Box box, Icon icon) {
  fill(box, colour::surface, px(corner));
  box.cut_left(px(6));
  draw_icon(icon, box.cut_left(px(20)).centre(), px(15), colour::muted);
  return box;
}

}  // namespace

void SearchBar::focus() { query_field.focus(/*selects_all=*/true); }

void SearchBar::open_replacement() {
  replaces_ = true;
  (query_.empty() ? query_field : replacement_field).focus(/*selects_all=*/true);
}

const Match* SearchBar::current(const Document& document) const {
  const std::vector<Match>& matches = document.transcript.matches();
  return current_ < matches.size() ? &matches[current_] : nullptr;
}

// The replacement may itself contain the query, so the next match is the first that starts after it.
void SearchBar::replace_current(Document& document) {
  if (current(document) == nullptr) return;
  const Match match = *current(document);
  document.transcript.replace_matches({&match, 1}, replacement_);
  const std::vector<Match>& matches = document.transcript.matches();
  const auto place = [](const Match& other) { return std::pair(other.segment, other.from); };
  current_ = std::ranges::lower_bound(matches, std::pair(match.segment, match.from + replacement_.size()), {}, place) -
             matches.begin();
}

bool SearchBar::draw_replacement(Document& document, Box row, float field_width) {
  const TextField::Result result =
      replacement_field.draw(draw_well(row.cut_right(field_width, px(gap)), Icon::swap), replacement_);
  if (result == TextField::Result::cancelled) replaces_ = false;
  const bool has_matches = !document.transcript.matches().empty();
  const bool all = Button{.text = "Replace all", .enabled = has_matches}.at_right(row);
  const bool one = Button{.text = "Replace", .hint = "Enter", .enabled = has_matches}.at_right(row) ||
                   result == TextField::Result::entered;
  if (all || one) commit_draft(document);
  if (all) document.transcript.replace_matches(std::vector(document.transcript.matches()), replacement_);
  if (one) replace_current(document);
  return all || one;
}

bool SearchBar::draw(Document& document, Box row, Box& below) {
  const float field_width = std::min(px(240), std::max(row.width() - px(130), px(110)));
  Box field = draw_well(row.cut_right(field_width, px(gap)), Icon::search);
  if (Button{"", Icon::swap, "Replace (Ctrl+H)", Button::Look::quiet}.draw(
          field.cut_right(px(30)).inset(px(2), px(3)))) {
    replaces_ = !replaces_;
    if (replaces_) open_replacement();
  }
  const std::string before = query_;
  if (query_field.draw(field, query_) == TextField::Result::entered) step(ImGui::GetIO().KeyShift ? -1 : 1);

  const bool changed = std::exchange(document_id_, document.id) != document.id || query_ != before;
  if (changed) document.transcript.search(query_);
  const bool replaced =
      replaces_ && draw_replacement(document, below.cut_top(px(control_height), px(gap)), field_width);
  const int64_t count = std::ssize(document.transcript.matches());
  if (changed || std::cmp_greater_equal(current_, count)) current_ = 0;
  if (!query_.empty() && row.width() >= px(120)) {
    if (Button{"", Icon::down, "Next match (F3)", Button::Look::quiet, count > 0}.draw(row.cut_right(px(28)))) step(1);
    if (Button{"", Icon::up, "Previous match (Shift+F3)", Button::Look::quiet, count > 0}.draw(
            row.cut_right(px(28), px(4))))
      step(-1);
  }
  const int steps = std::exchange(pending_step_, 0);
  if (count > 0) current_ = ((static_cast<int64_t>(current_) + steps) % count + count) % count;
  if (!query_.empty())
    label(row, count > 0 ? fmt::format("{} of {}", current_ + 1, count) : "No match", TextStyle::small, colour::muted,
          Align::right);
  return count > 0 && (changed || replaced || steps != 0);
}

}  // namespace pinna::demo
