// Changes the sample rate of a mono stream with a polyphase FIR filter: a sinc under a Kaiser window. The band up to
// 7/8 of the lower rate's Nyquist frequency is flat, and what lies 1% or more past that frequency is 100 dB down.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "audio/dense_layer.h"

namespace pinna {

// The output does not depend on how the input is cut into blocks, and it is not delayed on the timeline.
class Resampler {
 public:
  Resampler(int from_rate, int to_rate);

  // Appends to `out` the samples that `samples` completes.
  void push(std::span<const float> samples, std::vector<float>& out);

  // Ends the stream. All the output then lasts as long as the input, to the nearest sample.
  void flush(std::vector<float>& out);

 private:
  int64_t first_input_of(int64_t panel) const;
  DenseLayer weights_of(int64_t phase) const;

  int64_t up_;  // The ratio of the rates is up_ / down_, in lowest terms.
  int64_t down_;
  double scale_;       // This is the lower rate as a share of the input's.
  int64_t half_taps_;  // The filter reaches this many input samples to each side.
  int64_t panel_inputs_;
  std::vector<std::optional<DenseLayer>> phases_;  // Each is made when it is first needed.

  std::vector<float> inputs_;
  int64_t first_input_;  // This is the stream's index of `inputs_[0]`. The stream has zeros before its start.
  int64_t next_panel_ = 0;
};

}  // namespace pinna
