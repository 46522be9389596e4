// GatherLogprobs. A block takes a row of logits. Bound by how fast one multiprocessor reads L2.
#include "backends/cuda/kernels/log_sum.cuh"

namespace pinna::cuda {

PINNA_KERNEL(max_threads) probe(const GatherLogprobsArguments op) {
  take_turn();
  const int64_t row = blockIdx.x;
  const LogSum total = log_sum_of(Row<UniformRows<Element::f32>>(op.logits, row), op.vocabulary);
  for (int index = threadIdx.x; index < op.count; index += blockDim.x) {
    row_of<float>(op.out, row)[index] = log_softmax(row_of<float>(op.logits, row)[op.ids[row][index]], total);
  }
}

}  // namespace pinna::cuda
