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

  // Appends a probability for each chunk that `samples` completes.
  void push(std::span<const float> samples, std::vector<float>& probabilities);

  // Ends the stream: a last, incomplete chunk is filled up with zeros.
  void flush(std::vector<float>& probabilities);

 private:
  class Network;

  std::unique_ptr<Network> network_;
  std::vector<float> waiting_;  // The next chunk's context, followed by its samples so far.
};

}  // namespace pinna
