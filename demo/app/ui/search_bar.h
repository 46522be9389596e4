// The fields for finding and replacing text, above the transcript.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "demo/app/state/document.h"
#include "demo/app/ui/theme.h"

namespace pinna::demo {

class SearchBar {
 public:
  // Draws the search at the right of `row`, and the replacement, if it is open, in a row cut off `below`. Returns
  // whether the current match has moved, and should be brought into view.
  bool draw(Document& document, Box row, Box& below);

  static void focus();
  void open_replacement();
  void step(int direction) { pending_step_ += direction; }

  // Returns the selected match, or null if there is none.
  const Match* current(const Document& document) const;

 private:
  // Returns whether text was replaced.
  bool draw_replacement(Document& document, Box row, float field_width);
  void replace_current(Document& document);

  uint64_t document_id_ = 0;
  std::string query_;
  std::string replacement_;
  bool replaces_ = false;
  size_t current_ = 0;
  int pending_step_ = 0;
};

}  // namespace pinna::demo
