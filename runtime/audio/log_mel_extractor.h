// Log-mel frames with the default options, as a model's input features.
#pragma once

#include "audio/audio_chunk.h"
#include "audio/log_mel.h"

namespace pinna {

static_assert(mel_hop == frame_samples);

// The frames are raw. A model normalises them itself, since that depends on the whole chunk.
class LogMelExtractor final : public FeatureExtractor {
 public:
  explicit LogMelExtractor(int64_t mels) : log_mel_(mels) {}

  int64_t width() const override { return log_mel_.mels(); }
  int64_t reach() const override { return mel_reach; }
  void compute(std::span<const float> samples, int64_t first_sample, int64_t first_frame,
               std::span<float> frames) const override {
    log_mel_.compute(samples, first_sample, first_frame, frames);
  }

 private:
  LogMel log_mel_;
};

}  // namespace pinna
