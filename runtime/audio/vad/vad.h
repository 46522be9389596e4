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

// The samples that one probability stands for.
inline constexpr int64_t vad_chunk = 512;

// Reads one of the network's weights by its name in Silero's checkpoint.
using VadWeights = std::function<HostMatrix(const std::string& name)>;

// One for each stream. The probabilities do not depend on how the stream is cut into blocks.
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
  std::vector<float> waiting_;  // the next chunk's context, and what has come of that chunk
};

}  // namespace pinna
