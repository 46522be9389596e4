// TMA descriptors for the Hopper kernels.
#pragma once

#include "backends/cuda/gpu.h"
#include "backends/cuda/kernels/arguments.h"

namespace pinna::cuda {

// A tensor of `sequences` matrices, each `rows` by `cols`, that lie one after another.
struct TensorMapShape {
  int64_t sequences = 1;
  int64_t rows = 0;
  int64_t cols = 0;
};

// The box that one TMA instruction copies. If its rows are `tile_row_bytes` long, it is swizzled in shared memory.
struct TmaBox {
  int64_t rows = 0;
  int64_t row_bytes = tile_row_bytes;
};

// The view must be f16 or f32, and its rows 16-byte aligned.
TensorMap make_tensor_map(const Gpu& gpu, const View& view, const TensorMapShape& shape, const TmaBox& box);

}  // namespace pinna::cuda
