// Finds the rows of x that one output row of a convolution reads.
#pragma once

#include "backends/cuda/kernels/pack.cuh"
#include "backends/cuda/kernels/sequence_arguments.h"

namespace pinna::cuda {

inline constexpr int no_row = -1;

class ConvWindow {
 public:
  ConvWindow() = default;
  // A kernel may call this before pdl_wait().
  PINNA_INLINE ConvWindow(const ConvWindows& windows, int out_row) {
    const auto [frame_in_batch, position] = divide(out_row, windows.frequency.outputs);
    const auto [sequence, frame] = divide(frame_in_batch, windows.time.outputs);
    sequence_start_ = sequence * windows.time.inputs;
    length_ = count_of(windows.lengths, sequence, windows.time.inputs, windows.time.inputs, windows.first_frame);
    first_frame_ = frame * windows.time.stride - windows.time.padding;
    first_position_ = position * windows.frequency.stride - windows.frequency.padding;
  }

  // Returns the row of x under a tap, or no_row if that reads as zeros. Taps past the last one do so too.
  PINNA_INLINE int row(const ConvWindows& windows, int tap) const {
    const auto [time_tap, frequency_tap] = divide(tap, windows.frequency_taps);
    // A negative index becomes a large unsigned one, so one comparison checks both ends.
    const unsigned frame = first_frame_ + static_cast<unsigned>(time_tap) * windows.time.dilation;
    const unsigned position = first_position_ + frequency_tap * windows.frequency.dilation;
    const bool is_inside = tap < windows.taps && frame < length_ && position < windows.frequency.inputs;
    return is_inside ? static_cast<int>((sequence_start_ + frame) * windows.frequency.inputs + position) : no_row;
  }

 private:
  int sequence_start_;
  int length_;
  int first_frame_;
  int first_position_;
};

}  // namespace pinna::cuda
