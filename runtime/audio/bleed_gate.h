// Silences a channel wherever it holds only bleed: the sound of a louder channel, as a second microphone picks it up.
//
// Level alone cannot tell bleed from a quiet speaker who talks over a loud one. Bleed also has the louder channel's
// pattern of syllables and harmonics, so the gate correlates the two spectrograms around each block.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <vector>

#include "audio/power_spectrum.h"

namespace pinna {

class BleedGate {
 public:
  explicit BleedGate(int channels) : channels_(channels) {}

  // The caller appends a channel's next samples, at `speech_rate`, to this vector.
  std::vector<float>& input(int channel) { return channels_[channel].samples; }

  // Appends the interleaved frames that can be judged by now to `out`. With `last`, that is all of them.
  void process(bool last, std::vector<float>& out);

 private:
  // The spectrogram of one block of a channel.
  struct Block {
    std::vector<float> magnitudes;  // This is [bins, lane_count], smoothed over time and compressed by a square root.
    double energy = 0;
  };

  struct Channel {
    std::vector<float> samples;         // These start with the next block to be given out.
    std::deque<Block> blocks;           // These reach from a few blocks before that one to a few after it.
    std::vector<float> smoothed_power;  // This has each bin of the last frame that was analysed.
    float gain = 1;
  };

  void add_block(Channel& channel, int64_t offset) const;
  void choose_loudest();
  void give_block(int64_t offset, int64_t frames, std::vector<float>& out);
  static double correlation(const Channel& first, const Channel& second);
  static double own_share(const Channel& channel, const Channel& loudest);
  static bool is_bleed(const Channel& channel, const Channel& loudest);

  static constexpr int64_t fft_size = 512;

  PowerSpectrum spectrum_{fft_size};
  std::vector<Channel> channels_;
  int64_t blocks_behind_ = 0;  // This many of a channel's blocks have been given out.
  size_t loudest_ = 0;
};

}  // namespace pinna
