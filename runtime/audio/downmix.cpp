#include "audio/downmix.h"

#include <algorithm>
#include <cmath>

#include "audio/lanes.h"

namespace pinna {
namespace {

constexpr int blocks_per_second = 100;
// The correlation's sums are multiplied by this for each block, so they cover about the last second.
constexpr double memory = 0.99;
// These thresholds on the correlation are far apart, because each change of polarity is an audible click.
constexpr double invert_below = -0.7;
constexpr double restore_above = 0.0;

void copy_channel(const float* first, size_t channels, std::span<float> out) {
  const auto copy = [&](size_t stride) {
    for (size_t frame = 0; frame < out.size(); ++frame) out[frame] = first[frame * stride];
  };
  // Only a loop with a constant stride vectorises.
  if (channels == 2) return copy(2);
  copy(channels);
}

}  // namespace

Downmix::Downmix(int sample_rate, int channels) : channels_(channels), one_channel_(sample_rate / blocks_per_second) {}

void Downmix::push(std::span<const float> interleaved, std::vector<float>& out) {
  const size_t block_samples = one_channel_.size() * channels_.size();
  while (!interleaved.empty()) {
    const auto part = interleaved.first(std::min(interleaved.size(), block_samples - waiting_.size()));
    interleaved = interleaved.subspan(part.size());
    if (part.size() == block_samples) {
      mix_block(part, out);
      continue;
    }
    waiting_.insert(waiting_.end(), part.begin(), part.end());
    if (waiting_.size() == block_samples) flush(out);
  }
}

void Downmix::flush(std::vector<float>& out) {
  if (!waiting_.empty()) mix_block(waiting_, out);
  waiting_.clear();
}

void Downmix::mix_block(std::span<const float> block, std::vector<float>& out) {
  const std::span<float> own = std::span(one_channel_).first(block.size() / channels_.size());
  out.resize(out.size() + own.size());
  const std::span<float> mix = std::span(out).last(own.size());
  run_vectorised([&] {
    for (size_t index = 0; index < channels_.size(); ++index) {
      copy_channel(&block[index], channels_.size(), own);
      if (index > 0) channels_[index].judge_polarity(own, mix);
      const float weight = (channels_[index].inverted ? -1.0F : 1.0F) / channels_.size();
      for (size_t frame = 0; frame < own.size(); ++frame) mix[frame] += weight * own[frame];
    }
  });
}

// The correlation is taken of the differences between neighbouring samples, so that a DC offset or mains hum which the
// channels share cannot outweigh the speech. The last few samples, which fill no vector, are left out.
void Downmix::Channel::judge_polarity(std::span<const float> own, std::span<const float> mix) {
  Lanes products{};
  Lanes own_squares{};
  Lanes mix_squares{};
  for (size_t frame = 1; frame + lane_count <= own.size(); frame += lane_count) {
    const Lanes own_step = load_lanes(&own[frame]) - load_lanes(&own[frame - 1]);
    const Lanes mix_step = load_lanes(&mix[frame]) - load_lanes(&mix[frame - 1]);
    products += own_step * mix_step;
    own_squares += own_step * own_step;
    mix_squares += mix_step * mix_step;
  }
  const auto add = [](double& sum, const Lanes& terms) {
    sum *= memory;
    for (int lane = 0; lane < lane_count; ++lane) sum += terms[lane];
  };
  add(cross, products);
  add(own_energy, own_squares);
  add(mix_energy, mix_squares);
  inverted = cross < (inverted ? restore_above : invert_below) * std::sqrt(own_energy * mix_energy);
}

}  // namespace pinna
