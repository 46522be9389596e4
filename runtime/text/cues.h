// Turns timed words into subtitle cues. The breaks are chosen over the whole passage by dynamic programming, as Knuth
// and Plass break a paragraph into lines: each possible cue has a cost, and the cheapest sequence wins.
#pragma once

#include <span>
#include <stop_token>

#include "text/transcript.h"

namespace pinna {

// The fields mean what their namesakes in pinna_cue_options do.
struct CueOptions {
  int max_lines = 2;
  int line_length = 42;
  int cjk_line_length = 16;
  int64_t min_duration_ms = 830;
  int64_t max_duration_ms = 7000;
  float characters_per_second = 20;
  int64_t earliest_ms = 0;
  int label_length = 0;
};

// In a cue's text and words, a line break stands in place of the space, if there was one.
std::vector<Segment> build_cues(std::span<const Word> words, const CueOptions& options, const std::stop_token& stop);

}  // namespace pinna
