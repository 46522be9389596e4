// The rows above the transcript: the choice of view, undo and redo, the search, and the state of the cues.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "demo/app/state/app.h"
#include "demo/app/ui/search_bar.h"

namespace pinna::demo {

class Toolbar {
 public:
  // Cuts the rows off the top of `area`. Returns the segment that should be brought into view, if any.
  std::optional<size_t> draw(App& app, Document& document, Box& area);

  void undo(Document& document);
  void redo(Document& document);
  // Moves the playhead to the next cue that breaks a rule.
  void go_to_fault(App& app, const Document& document);

  SearchBar& search() { return search_; }
  // Returns the indices of the cues that break a rule.
  const std::vector<size_t>& faulty(const Document& document, const CueLimits& limits);

 private:
  void draw_cue_row(App& app, const Document& document, Box row);

  SearchBar search_;
  std::optional<size_t> revealed_;
  std::tuple<uint64_t, uint64_t, CueLimits> checked_;  // `faulty_` is for this document, revision and limits.
  std::vector<size_t> faulty_;
};

}  // namespace pinna::demo
