// The GatherLogprobs op. A block computes the softmax denominator of one row of logits, and then the log-probabilities
// of the requested ids. It is bound by the rate at which a single SM reads L2.
#include "backends/cuda/kernels/log_sum.cuh"

namespace pinna::cuda {

PINNA_KERNEL(max_threads) gather_logprobs(const GatherLogprobsArguments op) {
  pdl_launch_and_wait();
  const int64_t row = blockIdx.x;
  const LogSum total = log_sum_of(Row<UniformRows<Element::f32>>(op.logits, row), op.vocabulary);
  for (int index = threadIdx.x; index < op.count; index += blockDim.x) {
    row_of<float>(op.out, row)[index] = log_softmax(row_of<float>(op.logits, row)[op.ids[row][index]], total);
  }
}

}  // namespace pinna::cuda
