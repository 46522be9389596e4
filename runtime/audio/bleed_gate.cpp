#include "audio/bleed_gate.h"

#include <algorithm>
#include <cmath>

#include "audio/lanes.h"

namespace pinna {
namespace {

constexpr int64_t hop = 160;
// A block is 80 ms, and is judged together with this many blocks on either side.
constexpr int64_t block_samples = hop * lane_count;
constexpr int64_t context_blocks = 4;
// The bins from 94 Hz to 4 kHz hold the harmonics of speech, and are all that a telephone passes.
constexpr int64_t first_bin = 3;
constexpr int64_t bins = 125;
// A channel takes over as the loudest with 3 dB more, so that two microphones at one distance do not take turns.
constexpr double takeover_ratio = 2;
// A channel is silenced above the first correlation, and stays so down to the second.
constexpr double closing_correlation = 0.55;
constexpr double opening_correlation = 0.4;

}  // namespace

BleedGate::Block BleedGate::analyse(const float* samples) const {
  std::vector<float> power(spectrum_.bins() * lane_count);
  spectrum_.compute(samples, hop, power.data());
  Block block{{power.begin() + first_bin * lane_count, power.begin() + (first_bin + bins) * lane_count}};
  for (const float value : block.magnitudes) block.energy += value;
  for (float& value : block.magnitudes) value = std::sqrt(std::sqrt(value));
  return block;
}

// Each bin's mean over time is removed, since all speech has much the same spectrum in the long run.
double BleedGate::correlation(const Channel& first, const Channel& second) {
  const auto count = static_cast<double>(first.blocks.size() * lane_count);
  double covariance = 0;
  double first_variance = 0;
  double second_variance = 0;
  for (int64_t bin = 0; bin < bins; ++bin) {
    double first_sum = 0;
    double second_sum = 0;
    for (size_t block = 0; block < first.blocks.size(); ++block) {
      for (int64_t index = bin * lane_count; index < (bin + 1) * lane_count; ++index) {
        const double x = first.blocks[block].magnitudes[index];
        const double y = second.blocks[block].magnitudes[index];
        first_sum += x;
        second_sum += y;
        covariance += x * y;
        first_variance += x * x;
        second_variance += y * y;
      }
    }
    covariance -= first_sum * second_sum / count;
    first_variance -= first_sum * first_sum / count;
    second_variance -= second_sum * second_sum / count;
  }
  return first_variance > 0 && second_variance > 0 ? covariance / std::sqrt(first_variance * second_variance) : 0;
}

void BleedGate::choose_loudest() {
  std::vector<double> energies(channels_.size());
  for (size_t index = 0; index < channels_.size(); ++index) {
    for (const Block& block : channels_[index].blocks) energies[index] += block.energy;
  }
  energies[loudest_] *= takeover_ratio;
  const auto most = std::ranges::max_element(energies);
  if (*most > energies[loudest_]) loudest_ = most - energies.begin();
}

void BleedGate::give_block(int64_t offset, int64_t frames, std::vector<float>& out) {
  choose_loudest();
  const size_t first_value = out.size();
  out.resize(first_value + frames * channels_.size());
  for (size_t index = 0; index < channels_.size(); ++index) {
    Channel& channel = channels_[index];
    const double threshold = channel.gain > 0 ? closing_correlation : opening_correlation;
    const float gain = index != loudest_ && correlation(channel, channels_[loudest_]) > threshold ? 0 : 1;
    // The gain moves gradually, because a step would be a click.
    for (int64_t frame = 0; frame < frames; ++frame) {
      const float share = static_cast<float>(frame) / block_samples;
      out[first_value + frame * channels_.size() + index] =
          channel.samples[offset + frame] * (channel.gain + (gain - channel.gain) * share);
    }
    channel.gain = gain;
  }
  if (blocks_behind_ < context_blocks) {
    ++blocks_behind_;
  } else {
    for (Channel& channel : channels_) channel.blocks.pop_front();
  }
}

void BleedGate::process(bool last, std::vector<float>& out) {
  constexpr int64_t reach = (context_blocks + 1) * block_samples + fft_size;
  int64_t length = std::ssize(channels_[0].samples);
  for (const Channel& channel : channels_) length = std::min(length, std::ssize(channel.samples));
  if (last) {
    for (Channel& channel : channels_) channel.samples.resize(length + reach);
  }
  int64_t offset = 0;
  for (; last ? offset < length : offset + reach <= length; offset += block_samples) {
    for (Channel& channel : channels_) {
      for (int64_t ahead = std::ssize(channel.blocks) - blocks_behind_; ahead <= context_blocks; ++ahead) {
        channel.blocks.push_back(analyse(&channel.samples[offset + ahead * block_samples]));
      }
    }
    give_block(offset, std::min(block_samples, length - offset), out);
  }
  for (Channel& channel : channels_) channel.samples.erase(channel.samples.begin(), channel.samples.begin() + offset);
}

}  // namespace pinna
