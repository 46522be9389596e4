// im2col turns a convolution into a GEMM. The CPU builds one row of the im2col matrix at a time, as the GEMM's
// prologue, so the whole matrix exists only in packed form.
#pragma once

#include <algorithm>

#include "backends/cpu/memory.h"
#include "core/integers.h"

namespace pinna::cpu {

// Finds the inputs of each output row of a convolution. It refers to its op's tensors.
class ConvWindows {
 public:
  // `first_frame` is as in Im2col.
  ConvWindows(const Tensor& x, const ConvShape& shape, const Tensor& out, int64_t first_frame = 0)
      : x_(x),
        shape_(shape),
        frames_(shape.frames_of(x)),
        out_width_(shape.out_width()),
        rows_per_sequence_(out.rows / shape.batches),
        first_frame_(first_frame) {}

  ConvWindow window_of(int64_t row) const {
    const int64_t batch = row / rows_per_sequence_;
    const int64_t in_sequence = row % rows_per_sequence_;
    const int64_t real_frames = length_of(shape_.lengths, batch, first_frame_ + frames_) - first_frame_;
    const Taps time = taps_inside(shape_.time, in_sequence / out_width_, real_frames);
    const Taps frequency = taps_inside(shape_.frequency, in_sequence % out_width_, shape_.width);
    if (time.count <= 0 || frequency.count <= 0) return {};
    return {.x = floats_at(x_, (batch * frames_ + time.first_input) * shape_.width + frequency.first_input),
            .frames = time.count,
            .frame_stride = shape_.time.dilation * shape_.width * x_.stride,
            .positions = frequency.count,
            .position_stride = shape_.frequency.dilation * x_.stride,
            .first_tap = time.first * shape_.frequency.kernel + frequency.first,
            .taps_per_frame = shape_.frequency.kernel};
  }

  // Writes one row of the im2col matrix as f32.
  void copy_row(const RowKernels& kernels, int64_t row, float* out) const {
    const ConvWindow window = window_of(row);
    if (window.frames * window.positions < shape_.taps()) std::fill_n(out, shape_.taps() * x_.cols, 0.0F);
    kernels.copy_window(window, out, x_.cols);
  }

 private:
  struct Taps {
    int64_t first;
    int64_t count;
    int64_t first_input;
  };

  // Returns the taps of one output that lie inside an axis of this many inputs.
  static Taps taps_inside(const ConvAxis& axis, int64_t output, int64_t inputs) {
    const int64_t start = output * axis.stride - axis.padding_before;
    const int64_t first = start >= 0 ? 0 : ceil_div(-start, axis.dilation);
    const int64_t room = std::max<int64_t>(inputs - start, 0);
    const int64_t end = room >= axis.span() ? axis.kernel : ceil_div(room, axis.dilation);
    return {first, end - first, start + first * axis.dilation};
  }

  const Tensor& x_;
  const ConvShape& shape_;
  int64_t frames_;
  int64_t out_width_;
  int64_t rows_per_sequence_;
  int64_t first_frame_;
};

}  // namespace pinna::cpu
