// Shapes the launches of kernels in which a thread keeps to one pack of columns (see kernels/sequence_arguments.h).
#pragma once

#include <algorithm>

#include "backends/cuda/kernels/sequence_arguments.h"
#include "backends/cuda/plan.h"
#include "core/integers.h"

namespace pinna::cuda {

// Selects which of a column op's three kernels (see PINNA_COLUMN_KERNELS) its input allows.
struct ColumnVariant {
  const char* suffix = "_any";
  int64_t pack = 1;

  static ColumnVariant of(const Tensor& x) {
    const int64_t pack = vector_bytes / size_of(x.type);
    if (x.type == DType::bf16 || !is_aligned(x) || x.cols % pack != 0) return {};
    return {x.type == DType::f32 ? "_f32" : "_f16", pack};
  }
};

// Divides a row's packs evenly among as few blocks as can take them.
struct PackGrid {
  int64_t row_blocks;
  int64_t block_packs;

  PackGrid(int64_t packs, int64_t max_block_packs)
      : row_blocks(std::max<int64_t>(ceil_div(packs, max_block_packs), 1)),
        block_packs(std::max<int64_t>(ceil_div(packs, row_blocks), 1)) {}

  // Returns a launch with a thread for each pack of each row, as own_pack() expects.
  LaunchShape over_rows(int64_t rows, int64_t max_block_threads) const {
    const int64_t block_rows = std::min(max_block_threads / block_packs, rows);
    return {{ceil_div(rows, block_rows) * row_blocks}, {block_packs, block_rows}};
  }
};

}  // namespace pinna::cuda
