// The Transpose and Gather ops. A block of `transpose` passes a tile of 64 x 64 elements through shared memory, so that
// both its loads and its stores are coalesced. A thread of `gather` moves one element. Memory bandwidth bounds them.
#include "backends/cuda/kernels/pack.cuh"
#include "backends/cuda/kernels/sequence_arguments.h"

namespace pinna::cuda {

PINNA_KERNEL(TransposeArguments::threads) transpose(const TransposeArguments op) {
  constexpr int tile = TransposeArguments::tile;
  constexpr int pass_rows = TransposeArguments::threads / tile;
  __shared__ float staged[tile][tile + 1];  // The extra column puts a column's elements in different banks.
  pdl_launch_and_wait();
  const auto [band, col_tile] = divide(blockIdx.x, op.col_tiles);
  const auto [matrix, row_tile] = divide(band, op.row_tiles);
  const int across = threadIdx.x % tile;
  const int down = threadIdx.x / tile;
  // Places outside the matrix repeat its edge, which lets all the loads be in flight at once.
#pragma unroll
  for (int i = 0; i < tile; i += pass_rows) {
    const int row = min(row_tile * tile + down + i, op.rows - 1);
    staged[down + i][across] = load(op.x, matrix * op.rows + row, min(col_tile * tile + across, op.cols - 1));
  }
  __syncthreads();
#pragma unroll
  for (int i = 0; i < tile; i += pass_rows) {
    const int row = row_tile * tile + across;
    const int col = col_tile * tile + down + i;
    if (row < op.rows && col < op.cols) store(op.out, matrix * op.cols + col, row, staged[across][down + i]);
  }
}

PINNA_KERNEL(GatherArguments::max_block_threads) gather(const GatherArguments op) {
  pdl_launch_and_wait();
  const auto [row, col] = own_pack<1>(op.row_blocks);
  if (row >= op.out_rows || col >= op.out_cols) return;
  const int index = op.indices[row][op.picks_rows ? 0 : col];
  const bool is_inside = index >= 0 && index < op.choices;
  store(op.out, row, col, is_inside ? load(op.x, op.picks_rows ? index : row, op.picks_rows ? col : index) : 0);
}

}  // namespace pinna::cuda
