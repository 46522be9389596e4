// Cuts a GEMM's or a GEMV's output C into tiles, and runs the loop over them.
#pragma once

#include "backends/cpu/gemm.h"

namespace pinna::cpu {

struct GemmTiling {
  int64_t m;
  int64_t n;
  int64_t mr;
  int64_t tile_rows;
  int64_t tile_columns;
};

// The part of C that one kernel call computes: at most MR rows, across the width of a tile.
struct OutputPanel {
  int64_t row;
  int64_t rows;
  int64_t column;
  int64_t columns;
  float* accumulators;
  int64_t stride;  // Rows of accumulators are this many floats apart.
};

inline GemmTiling choose_tiling(const Plan& plan, const PackedWeights& weights, int64_t m) {
  // An epilogue that writes to a KV cache needs whole heads. A head is also a multiple of every microkernel's NR.
  constexpr int64_t column_step = kv_head_size;
  const Tuning& tuned = plan.tuning;
  const int64_t steps_in_l2 = tuned.gemm_tile_b_bytes / (column_step * weights.gemm.b_bytes_per_column());
  GemmTiling tiling{.m = m,
                    .n = weights.shape.rows,
                    .mr = weights.gemm.mr(),
                    .tile_rows = tuned.gemm_tile_rows,
                    .tile_columns = std::clamp(steps_in_l2 * column_step, column_step, tuned.gemm_tile_columns)};

  const int64_t tiles_per_thread = m <= tiling.mr ? tuned.streaming_tiles_per_thread : tuned.gemm_tiles_per_thread;
  const auto too_few_tiles = [&] {
    return ceil_div(m, tiling.tile_rows) * ceil_div(tiling.n, tiling.tile_columns) < tiles_per_thread * plan.threads;
  };
  if (too_few_tiles()) tiling.tile_rows /= 2;
  while (too_few_tiles() && tiling.tile_columns > column_step) tiling.tile_columns -= column_step;
  return tiling;
}

// Computes the tile of C that starts at `first_row` and `column`. For each OutputPanel it calls multiply(panel), and
// then runs the epilogue while the accumulators are still in the L1 cache.
template <class MultiplyPanel>
void compute_tile(const GemmTiling& tiling, int64_t first_row, int64_t column, float* accumulators,
                  const MultiplyPanel& multiply, const Epilogue& epilogue) {
  const int64_t columns = std::min(tiling.tile_columns, tiling.n - column);
  const int64_t end_row = std::min(first_row + tiling.tile_rows, tiling.m);
  for (int64_t row = first_row; row < end_row; row += tiling.mr) {
    const int64_t rows = std::min(tiling.mr, end_row - row);
    const OutputPanel panel{row, rows, column, columns, accumulators, tiling.tile_columns};
    multiply(panel);
    for (int64_t i = 0; i < rows; ++i) epilogue(row + i, column, panel.accumulators + i * panel.stride, columns);
  }
}

// Adds the stage that computes C, tile by tile, with multiply(panel, scratch).
template <class MultiplyPanel>
void add_tile_loop(Plan& plan, const GemmTiling& tiling, MultiplyPanel multiply, const Epilogue& epilogue) {
  const auto accumulators = plan.thread_array<float>(tiling.mr * tiling.tile_columns);
  const int64_t row_tiles = ceil_div(tiling.m, tiling.tile_rows);
  const int64_t tiles = row_tiles * ceil_div(tiling.n, tiling.tile_columns);
  plan.add_stage(tiles, 1, [=](int64_t tile, int64_t, const Scratch& scratch) {
    compute_tile(
        tiling, tile % row_tiles * tiling.tile_rows, tile / row_tiles * tiling.tile_columns, scratch[accumulators],
        [&](const OutputPanel& panel) { multiply(panel, scratch); }, epilogue);
  });
}

}  // namespace pinna::cpu
