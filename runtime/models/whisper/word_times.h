// Groups a window's aligned tokens into words, as openai/whisper does.
#pragma once

#include <cstdint>
#include <span>

#include "text/transcript.h"

namespace pinna::whisper {

class Tokenizer;

struct WindowAlignment {
  std::span<const int64_t> token_starts_ms;  // This is the result of align_tokens.
  std::span<const float> probabilities;      // There is one for each text token. If empty, the tokens' own are used.
  int64_t window_start_ms = 0;
  int64_t last_speech_ms = 0;  // The last word of the earlier windows ends here.
  int language = 0;
};

// Gives a window's segments their words, and moves the segments' and tokens' times to fit. As in openai/whisper, a
// segment's first or last word can then stick out of the segment.
void add_word_times(const Tokenizer& tokenizer, const WindowAlignment& alignment, std::span<Segment> segments);

}  // namespace pinna::whisper
