// Silero VAD: the probability of speech in each 32 ms of a stream at `speech_rate`.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace pinna {

// The samples that one probability stands for.
inline constexpr int64_t detector_chunk = 512;

// One for each stream. The probabilities do not depend on how the stream is cut into blocks.
class SpeechDetector {
 public:
  // False in a build without the weights, where the constructor fails as `unavailable`.
  static bool available();

  SpeechDetector();
  ~SpeechDetector();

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
