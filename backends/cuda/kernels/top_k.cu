// The TopK op. A warp, or a block for a long row, takes one row in k rounds. Each thread holds the best key of its own
// columns, and only the winner of a round looks at its columns again. The latency of the rounds bounds it.
#include "backends/cuda/kernels/sequence_arguments.h"
#include "backends/cuda/kernels/sort_key.cuh"

namespace pinna::cuda {
namespace {

PINNA_INLINE uint64_t own_best_below(const TopKArguments& op, int64_t row, uint64_t bound) {
  constexpr int batch = TopKArguments::cols_per_thread;
  uint64_t best = no_key;
  for (int first = threadIdx.x; first < op.cols; first += batch * blockDim.x) {
    const auto col = [&](int i) { return min(first + i * static_cast<int>(blockDim.x), op.cols - 1); };
    float values[batch];
#pragma unroll
    for (int i = 0; i < batch; ++i) values[i] = load(op.x, row, col(i));
#pragma unroll
    for (int i = 0; i < batch; ++i) {
      if (first + i * blockDim.x < op.cols) best = best_below(bound, best, sort_key_of(values[i], col(i)));
    }
  }
  return best;
}

}  // namespace

PINNA_KERNEL(max_threads) top_k(const TopKArguments op) {
  pdl_launch_and_wait();
  const int64_t row = int64_t{blockIdx.x} * blockDim.y + threadIdx.y;
  if (row >= op.rows) return;
  uint64_t own = own_best_below(op, row, above_all_keys);
  for (int nth = 0; nth < op.k; ++nth) {
    const uint64_t best = blockDim.x == warp_size ? reduce_lanes(own, Max{}) : reduce_block(own, Max{}, no_key);
    if (own != best) continue;
    op.indices[row][nth] = id_of(best);
    if (op.values.data != nullptr) row_of<float>(op.values, row)[nth] = load(op.x, row, id_of(best));
    if (nth + 1 < op.k) own = own_best_below(op, row, best);
  }
}

}  // namespace pinna::cuda
