// Mixes the channels to their mean. A channel whose polarity is opposite to that of the channels before it is inverted
// first, since one miswired cable would otherwise cancel the speech. Polarity is judged for each 10 ms of the stream.
#pragma once

#include <span>
#include <vector>

namespace pinna {

class Downmix {
 public:
  Downmix(int sample_rate, int channels);

  // Takes whole interleaved frames, and appends to `out` each 10 ms that they complete.
  void push(std::span<const float> interleaved, std::vector<float>& out);

  // Ends the stream.
  void flush(std::vector<float>& out);

 private:
  // The decaying sums from which a channel's correlation with the mix of the earlier channels is computed.
  struct Channel {
    void judge_polarity(std::span<const float> own, std::span<const float> mix);

    double cross = 0;
    double own_energy = 0;
    double mix_energy = 0;
    bool inverted = false;
  };

  void mix_block(std::span<const float> block, std::vector<float>& out);

  std::vector<Channel> channels_;
  std::vector<float> one_channel_;  // This has room for a block.
  std::vector<float> waiting_;      // These frames begin the next block.
};

}  // namespace pinna
