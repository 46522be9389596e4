// Kaldi removes each frame's own mean before the pre-emphasis, so overlapping frames differ in the samples that they
// share. They are therefore prepared here and laid end to end, and LogMel steps over them a whole frame at a time.
#include "audio/kaldi_fbank.h"

#include <limits>

#include "audio/lanes.h"

namespace pinna {
namespace {

constexpr float emphasis = 0.97F;

// The frame's first sample is left alone, since the window is zero there.
void prepare_frame(std::span<const float> frame, float* out) {
  Lanes sums{};
  for (size_t index = 0; index < frame.size(); index += lane_count) sums += load_lanes(&frame[index]);
  float sum = 0;
  for (int lane = 0; lane < lane_count; ++lane) sum += sums[lane];
  const float offset = (1 - emphasis) * sum / static_cast<float>(frame.size());
  for (size_t index = 1; index < frame.size(); ++index)
    out[index] = frame[index] - emphasis * frame[index - 1] - offset;
}

}  // namespace

KaldiFbank::KaldiFbank(int64_t mels)
    : log_mel_(mels, {.fft_size = 512,
                      .window_size = window_samples,
                      .window = WindowShape::povey,
                      .hop = window_samples,
                      .logarithm = LogMelOptions::Logarithm::natural,
                      .floor = std::numeric_limits<float>::epsilon(),
                      .reflects_start = false,
                      .filters = LogMelOptions::Filters::kaldi}) {}

void KaldiFbank::compute(std::span<const float> samples, int64_t first_sample, int64_t first_frame,
                         std::span<float> frames) const {
  static_assert(window_samples % lane_count == 0);
  const int64_t count = std::ssize(frames) / width();
  const auto from = std::min<size_t>(first_frame * frame_samples - first_sample, samples.size());
  std::vector<float> padded(samples.begin() + from, samples.end());
  padded.resize(count * frame_samples + window_samples);
  std::vector<float> prepared(count * window_samples);
  run_vectorised([&] {
    for (int64_t frame = 0; frame < count; ++frame) {
      prepare_frame(std::span(padded).subspan(frame * frame_samples, window_samples),
                    &prepared[frame * window_samples]);
    }
  });
  // LogMel centres frame 1 on sample `window_samples`.
  log_mel_.compute(prepared, window_samples / 2, 1, frames);
}

}  // namespace pinna
