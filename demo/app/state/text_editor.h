// The caret, the selection and the undo history of a text field.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace pinna::demo {

// The text belongs to the caller, who passes it to each call. Offsets count its bytes, and lie between graphemes.
class TextEditor {
 public:
  // Returns the offset one grapheme or one word after the caret, or before it if `direction` is negative.
  size_t step(const std::string& text, int direction, bool by_word) const;

  void move_to(size_t offset, bool extends_selection);
  void select(size_t from, size_t to);
  void select_word(const std::string& text);
  // Moves the caret to the end if the caller has changed the text since the last call.
  void follow(const std::string& text);

  // Replaces the selection.
  void insert(std::string& text, std::string_view typed);
  // Erases the selection, or else as far as step() goes.
  void erase(std::string& text, int direction, bool by_word);
  void undo(std::string& text) { go_back(text, done_, undone_); }
  void redo(std::string& text) { go_back(text, undone_, done_); }

  size_t caret() const { return now_.caret; }
  size_t selection_start() const { return std::min(now_.caret, now_.anchor); }
  size_t selection_end() const { return std::max(now_.caret, now_.anchor); }
  bool has_selection() const { return now_.caret != now_.anchor; }

 private:
  struct State {
    std::string text;
    size_t caret = 0;
    size_t anchor = 0;
  };

  void go_back(std::string& text, std::vector<State>& from, std::vector<State>& to);

  State now_;
  std::vector<State> done_;
  std::vector<State> undone_;
  bool is_in_word_ = false;  // The letters of a word that is typed in one go are undone together.
};

}  // namespace pinna::demo
