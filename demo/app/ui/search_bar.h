// The search field above the transcript.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "demo/app/state/document.h"
#include "demo/app/ui/theme.h"

namespace pinna::demo {

class SearchBar {
 public:
  // Returns whether the current match has moved, and should be brought into view.
  bool draw(Document& document, Box row);

  void focus() { wants_focus_ = true; }
  void step(int direction) { pending_step_ += direction; }

  // Returns the selected match, or null if there is none.
  const Match* current(const Document& document) const;

 private:
  uint64_t document_id_ = 0;
  std::string query_;
  size_t current_ = 0;
  int pending_step_ = 0;
  bool wants_focus_ = false;
};

}  // namespace pinna::demo
