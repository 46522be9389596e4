// im2col turns a convolution into a GEMM. The CPU builds one row of the im2col matrix at a time, as the GEMM's
// prologue, so the whole matrix exists only in packed form.
#pragma once

#include <algorithm>

#include "backends/cpu/memory.h"

namespace pinna::cpu {

// Writes the inputs of one output row as f32: the input frame under each kernel tap, or zeros where a tap is in
// padding. The op is a Conv1d or an Im2col.
template <class Convolution>
void im2col_row(const RowKernels& kernels, const Convolution& op, int64_t row, float* out) {
  const int64_t in_frames = op.x.rows / op.batches;
  const int64_t out_frames = op.out.rows / op.batches;
  const int64_t batch = row / out_frames;
  const int64_t first_frame = row % out_frames * op.stride - op.padding;
  for (int64_t tap = 0; tap < op.kernel; ++tap) {
    const int64_t frame = first_frame + tap;
    float* channels = out + tap * op.x.cols;
    if (frame >= 0 && frame < in_frames) {
      kernels.scale(floats_at(op.x, batch * in_frames + frame), 1, floats_at(channels), op.x.cols);
    } else {
      std::fill_n(channels, op.x.cols, 0.0F);
    }
  }
}

}  // namespace pinna::cpu
