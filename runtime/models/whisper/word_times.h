// When each word was spoken, from where the decoder's cross-attention looks. The method is openai/whisper's.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "text/transcript.h"

namespace pinna::whisper {

class Tokenizer;

// The alignment heads' scaled scores, before the softmax, from a pass over: the start sequence, no_timestamps, the
// window's text tokens, end_of_text.
struct AlignmentScores {
  const float* values = nullptr;  // [head][row][key]
  int heads = 0;
  int rows = 0;        // all of that pass
  int start_rows = 0;  // those before no_timestamps
  int keys = 0;        // those that hold audio: half the window's mel frames
  int64_t head_stride = 0;
  int64_t row_stride = 0;
};

// When each text token starts and, last, when the text ends: in ms from the window's start.
std::vector<int64_t> align_tokens(const AlignmentScores& scores);

struct WindowAlignment {
  std::span<const int64_t> token_starts_ms;  // from align_tokens
  std::span<const float> probabilities;      // one for each text token; if empty, the segments' tokens give them
  int64_t window_start_ms = 0;
  int64_t last_speech_ms = 0;  // where the last word of the earlier windows ends
  int language = 0;
};

// Gives a window's segments their words, and moves the segments' and tokens' times to fit. As in openai/whisper, a
// segment's first or last word can then stick out of it, which keep_in_order mends.
void add_word_times(const Tokenizer& tokenizer, const WindowAlignment& alignment, std::span<Segment> segments);

}  // namespace pinna::whisper
