// The Embed op, which adds a token's embedding and its position's. A block takes one row. It is bound by the latency of
// two dependent reads: the token, and then its row of the table.
#include "backends/cuda/kernels/weights.cuh"

namespace pinna::cuda {

PINNA_KERNEL(max_threads) embed(const EmbedArguments op) {
  pdl_launch_and_wait();
  const int64_t row = blockIdx.x;
  const KvSlot location = *op.slot_mapping[row];
  const int token = *op.tokens[row];
  for (int col = threadIdx.x; col < op.table.cols; col += blockDim.x) {
    float value = 0;
    if (location.slot != no_slot) {
      value = row_of<float>(op.positions, location.position)[col];
      value += load_weight(op.table, op.table.values.type, token, col);
    }
    row_of<float>(op.out, row)[col] = value;
  }
}

}  // namespace pinna::cuda
