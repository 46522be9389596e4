#include "models/parakeet/features.h"

#include <cmath>

namespace pinna::parakeet {

Features::Features(int64_t mels, float preemphasis)
    : log_mel_(mels, {.fft_size = fft_size,
                      .window_size = window_size,
                      .window = WindowShape::symmetric_hann,
                      .logarithm = LogMelOptions::Logarithm::natural,
                      .floor = log_guard,
                      .floor_mode = LogMelOptions::Floor::add,
                      .reflects_start = false}),
      preemphasis_(preemphasis) {}

void Features::compute(std::span<const float> samples, int64_t first_sample, int64_t first_frame,
                       std::span<float> frames) const {
  std::vector<float> emphasised(samples.begin(), samples.end());
  for (size_t index = 1; index < samples.size(); ++index) emphasised[index] -= preemphasis_ * samples[index - 1];
  log_mel_.compute(emphasised, first_sample, first_frame, frames);
}

void normalise_bands(std::span<float> frames, int64_t mels) {
  constexpr double epsilon = 1e-5;
  const int64_t count = std::ssize(frames) / mels;
  const auto for_each_value = [&](const auto& visit) {
    for (int64_t frame = 0; frame < count; ++frame) {
      for (int64_t band = 0; band < mels; ++band) visit(frames[frame * mels + band], band);
    }
  };
  std::vector<double> means(mels);
  for_each_value([&](float value, int64_t band) { means[band] += value; });
  for (double& mean : means) mean /= std::max<int64_t>(count, 1);
  std::vector<double> scales(mels);
  for_each_value([&](float value, int64_t band) { scales[band] += (value - means[band]) * (value - means[band]); });
  for (double& scale : scales) scale = 1 / (std::sqrt(scale / std::max<int64_t>(count - 1, 1)) + epsilon);
  for_each_value([&](float& value, int64_t band) { value = (value - means[band]) * scales[band]; });
}

}  // namespace pinna::parakeet
