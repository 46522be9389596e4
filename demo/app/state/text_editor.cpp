#include "demo/app/state/text_editor.h"

#include <algorithm>
#include <utility>

#include "demo/app/state/text_units.h"

namespace pinna::demo {
namespace {

// Returns the offsets of the words' first letters, after that of the text's start and before that of its end.
std::vector<size_t> word_offsets(const std::string& text) {
  std::vector<size_t> offsets{0};
  size_t start = 0;
  for (const std::string& word : split_words(text)) {
    offsets.push_back(start + std::min(word.find_first_not_of(" \n"), word.size()));
    start += word.size();
  }
  offsets.push_back(text.size());
  return offsets;
}

}  // namespace

size_t TextEditor::step(const std::string& text, int direction, bool by_word) const {
  const std::vector<size_t> stops = by_word ? word_offsets(text) : grapheme_offsets(text);
  if (direction < 0) return now_.caret == 0 ? 0 : *std::prev(std::ranges::lower_bound(stops, now_.caret));
  return now_.caret == text.size() ? text.size() : *std::ranges::upper_bound(stops, now_.caret);
}

void TextEditor::move_to(size_t offset, bool extends_selection) {
  select(extends_selection ? now_.anchor : offset, offset);
}

void TextEditor::select(size_t from, size_t to) {
  now_.anchor = from;
  now_.caret = to;
  is_in_word_ = false;
}

void TextEditor::select_word(const std::string& text) {
  const size_t next = step(text, 1, /*by_word=*/true);
  move_to(next, false);
  const size_t start = step(text, -1, /*by_word=*/true);
  select(start, std::max(start, text.substr(0, next).find_last_not_of(" \n") + 1));
}

void TextEditor::follow(const std::string& text) {
  if (now_.text != text) now_ = {text, text.size(), text.size()};
}

void TextEditor::insert(std::string& text, std::string_view typed) {
  if (typed.empty() && !has_selection()) return;
  const bool is_letter = grapheme_offsets(typed).size() == 2 && typed != " " && typed != "\n";
  if (!std::exchange(is_in_word_, is_letter) || !is_letter) done_.push_back(now_);
  undone_.clear();
  const size_t end = selection_start() + typed.size();
  text.replace(selection_start(), selection_end() - selection_start(), typed);
  now_ = {text, end, end};
}

void TextEditor::erase(std::string& text, int direction, bool by_word) {
  if (!has_selection()) select(step(text, direction, by_word), now_.caret);
  insert(text, "");
}

void TextEditor::go_back(std::string& text, std::vector<State>& from, std::vector<State>& to) {
  if (from.empty()) return;
  to.push_back(std::exchange(now_, std::move(from.back())));
  from.pop_back();
  text = now_.text;
  is_in_word_ = false;
}

}  // namespace pinna::demo
