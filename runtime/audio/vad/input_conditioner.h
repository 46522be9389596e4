// Prepares samples for the VAD, which misses speech that is very quiet or that rides on a DC offset. A high-pass filter
// removes the offset, and automatic gain control (AGC) raises quiet passages. The speech model never hears the result.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace pinna {

// The output does not depend on how the stream is cut into blocks.
class InputConditioner {
 public:
  // Appends the conditioned samples of each VAD chunk that `samples` completes. If `last` is set, it also appends those
  // of the incomplete chunk at the end.
  void push(std::span<const float> samples, bool last, std::vector<float>& out);

  // Returns how many samples so far have been in chunks that are plainly not silent.
  int64_t audible_samples() const { return audible_samples_; }

 private:
  void finish_chunk(std::vector<float>& out);

  std::optional<double> offset_;  // The running mean of the input, which starts at the first chunk's mean.
  float peak_envelope_ = 0;
  int64_t audible_samples_ = 0;
  std::vector<float> chunk_;
};

}  // namespace pinna
