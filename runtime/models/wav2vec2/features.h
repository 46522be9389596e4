// The model's input, which is the samples themselves.
#pragma once

#include "audio/audio_chunk.h"

namespace pinna::wav2vec2 {

// A feature frame holds its 10 ms of samples.
class WaveformExtractor final : public FeatureExtractor {
 public:
  int64_t width() const override { return frame_samples; }
  int64_t reach() const override { return frame_samples; }
  void compute(std::span<const float> samples, int64_t first_sample, int64_t first_frame,
               std::span<float> frames) const override;
};

inline int64_t sample_count(const AudioChunk& chunk) {
  return std::ssize(chunk.features) + std::ssize(chunk.tail_samples);
}

// Returns all of a chunk's samples, followed by zeros up to `padded`. If `normalises` is set, the samples have a mean
// of 0 and a variance of 1.
std::vector<float> padded_samples(const AudioChunk& chunk, bool normalises, int64_t padded);

}  // namespace pinna::wav2vec2
