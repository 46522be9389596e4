#include "audio/bleed_gate.h"

#include <algorithm>
#include <cmath>

#include "audio/lanes.h"

namespace pinna {
namespace {

constexpr int64_t gate_hop = 160;
// A block is 80 ms, and is judged together with this many blocks on either side.
constexpr int64_t gate_block = gate_hop * lane_count;
constexpr int64_t context_blocks = 4;
// The bins from 94 Hz to 4 kHz hold the harmonics of speech, and are all that a telephone passes.
constexpr int64_t first_gate_bin = 3;
constexpr int64_t gate_bins = 125;
// A channel takes over as the loudest with 3 dB more, so that two microphones at one distance do not take turns.
constexpr double takeover_ratio = 2;
// The power is smoothed over some 50 ms, since bleed comes late and a room smears it.
constexpr float power_decay = 0.8F;
constexpr float silent_power = 1e-20F;  // Without this floor, the decay would end in slow subnormal numbers.
// The first correlation makes a channel bleed if it is nowhere the louder one. The second does so if this share of its
// energy is, as with a speaker of its own or with two microphones side by side.
constexpr double least_bleed_correlation = 0.5;
constexpr double sure_bleed_correlation = 0.9;
constexpr double large_own_share = 0.3;

}  // namespace

void BleedGate::add_block(Channel& channel, int64_t offset) const {
  std::vector<float> power(spectrum_.bins() * lane_count);
  spectrum_.compute(&channel.samples[offset], gate_hop, power.data());
  channel.smoothed_power.resize(gate_bins);
  Block& block = channel.blocks.emplace_back(Block{std::vector<float>(gate_bins * lane_count)});
  for (int64_t index = 0; index < gate_bins * lane_count; ++index) {
    float& smoothed = channel.smoothed_power[index / lane_count];
    smoothed = power_decay * smoothed + power[first_gate_bin * lane_count + index];
    if (smoothed < silent_power) smoothed = 0;
    block.energy += smoothed;
    block.magnitudes[index] = std::sqrt(std::sqrt(smoothed));
  }
}

// Each bin's mean over time is removed, since all speech has much the same spectrum in the long run.
double BleedGate::correlation(const Channel& first, const Channel& second) {
  const auto count = static_cast<double>(first.blocks.size() * lane_count);
  double covariance = 0;
  double first_variance = 0;
  double second_variance = 0;
  for (int64_t bin = 0; bin < gate_bins; ++bin) {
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

// Returns the share of a channel's energy that lies at times and frequencies where it is the louder of the two.
double BleedGate::own_share(const Channel& channel, const Channel& loudest) {
  double own = 0;
  double all = 0;
  for (size_t block = 0; block < channel.blocks.size(); ++block) {
    all += channel.blocks[block].energy;
    for (int64_t index = 0; index < gate_bins * lane_count; ++index) {
      const double x = channel.blocks[block].magnitudes[index];
      if (x > loudest.blocks[block].magnitudes[index]) own += x * x * x * x;
    }
  }
  return all > 0 ? own / all : 0;
}

bool BleedGate::is_bleed(const Channel& channel, const Channel& loudest) {
  const double doubt = std::min(own_share(channel, loudest) / large_own_share, 1.0);
  return correlation(channel, loudest) > std::lerp(least_bleed_correlation, sure_bleed_correlation, doubt);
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
    const float gain = index != loudest_ && is_bleed(channel, channels_[loudest_]) ? 0 : 1;
    if (blocks_behind_ == 0) channel.gain = gain;
    // The gain moves gradually, because a step would be a click.
    for (int64_t frame = 0; frame < frames; ++frame) {
      const float share = static_cast<float>(frame) / gate_block;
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
  constexpr int64_t reach = (context_blocks + 1) * gate_block + fft_size;
  int64_t length = std::ssize(channels_[0].samples);
  for (const Channel& channel : channels_) length = std::min<int64_t>(length, std::ssize(channel.samples));
  if (last) {
    for (Channel& channel : channels_) channel.samples.resize(length + reach);
  }
  int64_t offset = 0;
  for (; last ? offset < length : offset + reach <= length; offset += gate_block) {
    for (Channel& channel : channels_) {
      for (int64_t ahead = std::ssize(channel.blocks) - blocks_behind_; ahead <= context_blocks; ++ahead) {
        add_block(channel, offset + ahead * gate_block);
      }
    }
    give_block(offset, std::min(gate_block, length - offset), out);
  }
  for (Channel& channel : channels_) channel.samples.erase(channel.samples.begin(), channel.samples.begin() + offset);
}

}  // namespace pinna
