// NeMo's log-mel features: pre-emphasis, a symmetric Hann window, Slaney's mel bands and a natural logarithm.
#pragma once

#include "audio/audio_chunk.h"
#include "audio/log_mel.h"

namespace pinna::parakeet {

inline constexpr int64_t fft_size = 512;
inline constexpr int64_t window_size = 400;
inline constexpr float log_guard = 0x1p-24F;

class Features final : public FeatureExtractor {
 public:
  Features(int64_t mels, float preemphasis);

  int64_t width() const override { return log_mel_.mels(); }
  // The window is zero outside its own size, and pre-emphasis reads one sample further back.
  int64_t reach() const override { return window_size / 2 + 1; }
  void compute(std::span<const float> samples, int64_t first_sample, int64_t first_frame,
               std::span<float> frames) const override;

 private:
  LogMel log_mel_;
  float preemphasis_;
};

// Gives each band of a clip's frames, which are [count, mels], a mean of 0 and a standard deviation of 1.
void normalise_bands(std::span<float> frames, int64_t mels);

}  // namespace pinna::parakeet
