// Kaldi's log-mel filter banks with their usual settings and no dither, as a model's input features.
#pragma once

#include "audio/audio_chunk.h"
#include "audio/log_mel.h"

namespace pinna {

// Frame f is the 25 ms that start at sample f * frame_samples. Samples have a full scale of 1, as in torchaudio.
class KaldiFbank final : public FeatureExtractor {
 public:
  explicit KaldiFbank(int64_t mels);

  int64_t width() const override { return log_mel_.mels(); }
  int64_t reach() const override { return window_samples; }
  void compute(std::span<const float> samples, int64_t first_sample, int64_t first_frame,
               std::span<float> frames) const override;

 private:
  static constexpr int64_t window_samples = 400;

  LogMel log_mel_;
};

}  // namespace pinna
