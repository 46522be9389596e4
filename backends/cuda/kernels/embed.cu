// Embed. A block takes a row. Bound by the latency of two dependent reads.
#include "backends/cuda/kernels/weights.cuh"

namespace pinna::cuda {

PINNA_KERNEL(max_threads) embed(const EmbedArguments op) {
  take_turn();
  const int64_t row = blockIdx.x;
  const KvSlot place = *op.slot_mapping[row];
  const int token = *op.tokens[row];
  for (int col = threadIdx.x; col < op.table.cols; col += blockDim.x) {
    float value = 0;
    if (place.slot != no_slot) {
      value = row_of<float>(op.positions, place.position)[col];
      value += load_weight(op.table, op.table.values.type, token, col);
    }
    row_of<float>(op.out, row)[col] = value;
  }
}

}  // namespace pinna::cuda
