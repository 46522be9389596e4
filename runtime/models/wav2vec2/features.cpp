#include "models/wav2vec2/features.h"

#include <cmath>
#include <numeric>

namespace pinna::wav2vec2 {
namespace {

void normalise(std::span<float> samples) {
  constexpr double epsilon = 1e-7;  // This is the one in transformers' feature extractor.
  const auto mean_of = [&](auto term) {
    return std::transform_reduce(samples.begin(), samples.end(), 0.0, std::plus(), term) /
           static_cast<double>(samples.size());
  };
  const double mean = mean_of([](double sample) { return sample; });
  const double variance = mean_of([mean](double sample) { return (sample - mean) * (sample - mean); });
  const auto shift = static_cast<float>(mean);
  const auto scale = static_cast<float>(1 / std::sqrt(variance + epsilon));
  for (float& sample : samples) sample = (sample - shift) * scale;
}

}  // namespace

void WaveformExtractor::compute(std::span<const float> samples, int64_t first_sample, int64_t first_frame,
                                std::span<float> frames) const {
  samples = samples.subspan(std::min<int64_t>(first_frame * frame_samples - first_sample, std::ssize(samples)));
  const auto end = std::copy_n(samples.begin(), std::min(samples.size(), frames.size()), frames.begin());
  std::fill(end, frames.end(), 0.0F);
}

std::vector<float> padded_samples(const AudioChunk& chunk, bool normalises, int64_t padded) {
  std::vector<float> samples;
  samples.reserve(padded);
  samples.insert(samples.end(), chunk.features.begin(), chunk.features.end());
  samples.insert(samples.end(), chunk.tail_samples.begin(), chunk.tail_samples.end());
  if (normalises) normalise(samples);
  samples.resize(padded);
  return samples;
}

}  // namespace pinna::wav2vec2
