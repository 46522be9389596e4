// Silero VAD: the probability of speech in each 32 ms of a stream at `speech_rate`.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/host_matrix.h"

namespace pinna {

// The VAD gives one probability for each chunk of this many samples.
inline constexpr int64_t vad_chunk = 512;

// Reads one of the network's weights by its name in Silero's checkpoint.
using VadWeights = std::function<HostMatrix(const std::string& name)>;

// A Vad carries the LSTM's state, so each stream needs its own. The probabilities do not depend on how the stream is
// cut into blocks.
class Vad {
 public:
  explicit Vad(const VadWeights& weights);
  ~Vad();

  // A block of samples goes through these three steps. They share no state, so each may have a thread of its own. The
  // first and the last must be given the blocks in order, and the second may run on any number of threads at once.

  // Returns the chunks that `samples` completes, after the first one's context. With `last`, zeros complete the last.
  std::vector<float> take_chunks(std::span<const float> samples, bool last);

  // Runs the convolutional encoder, which is most of the work, and returns the LSTM's input gates for each chunk.
  std::vector<float> encode(std::span<const float> chunks) const;

  // Runs the LSTM, and appends a probability for each chunk.
  void classify(std::span<const float> encoded, std::vector<float>& probabilities);

 private:
  class Network;

  std::unique_ptr<Network> network_;
  std::vector<float> waiting_;  // The next chunk's context, followed by its samples so far.
};

}  // namespace pinna
