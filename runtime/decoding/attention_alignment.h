// Finds when each token was spoken, by dynamic time warping (DTW) over a decoder's cross-attention. The method is
// openai/whisper's.
#pragma once

#include <cstdint>
#include <vector>

#include "platform/thread_pool.h"

namespace pinna {

// The scaled scores of the alignment heads, before the softmax. They come from one decoder pass over some leading
// tokens, the token just before the text, the text tokens, and the end token.
struct AlignmentScores {
  float* values = nullptr;  // This is [head][row][key].
  int heads = 0;
  int rows = 0;          // This counts every token of the pass.
  int leading_rows = 0;  // This counts the leading tokens, which take part in the normalisation only.
  int keys = 0;          // This counts the encoder frames that hold audio.
  int64_t head_stride = 0;
  int64_t row_stride = 0;
};

// Returns the start of each text token and, last, the end of the text, in ms from the first key. It overwrites the
// scores. Up to `max_threads` threads share the heads, and their number does not change the result.
std::vector<int64_t> align_tokens(const AlignmentScores& scores, int64_t key_ms, ThreadPool& helpers,
                                  size_t max_threads);

}  // namespace pinna
