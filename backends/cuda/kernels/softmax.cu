// Softmax, RowMax and LogSumExp. A team takes a row. Softmax makes two passes, and reads the row once if it fits in the
// team's registers. Bound by memory.
#include "backends/cuda/kernels/log_sum.cuh"

namespace pinna::cuda {
namespace {

template <int N>
PINNA_INLINE void softmax(const SoftmaxArguments& op, int64_t row) {
  const Row out(op.out, row);
  const ScaledExp exp{op.scale};
  RowShare<N, kept_packs, Row> share({op.x, row}, out, op.shape.cols);
  const LogSum total = log_sum_of(share, exp);
  const float inverse = total.sum == 0 ? 0 : 1 / total.sum;
  share.second_pass([&](int col, auto x) {
#pragma unroll
    for (float& value : x.values) value = exp(value, total.max) * inverse;
    out.store(col, x);
  });
}

template <int N>
PINNA_INLINE void row_max(const SoftmaxArguments& op, int64_t row) {
  const Row x(op.x, row);
  float max = -INFINITY;
  RowShare<N, kept_packs, Row>(x, x, op.shape.cols).first_pass([&](int, const auto& pack) { max = max_of(max, pack); });
  max = reduce_team(max, Max{}, -INFINITY);
  if (threadIdx.x == 0) *row_of<float>(op.out, row) = max;
}

// A maximum that is known already would save nothing, as the row is read once either way.
template <int N>
PINNA_INLINE void log_sum_exp(const SoftmaxArguments& op, int64_t row) {
  const Row x(op.x, row);
  RowShare<N, kept_packs, Row> share(x, x, op.shape.cols);
  const LogSum total = log_sum_of(share, {1});
  if (threadIdx.x == 0) *row_of<float>(op.out, row) = total.max + logf(total.sum);
}

}  // namespace

PINNA_ROW_KERNELS(softmax, SoftmaxArguments)
PINNA_ROW_KERNELS(row_max, SoftmaxArguments)
PINNA_ROW_KERNELS(log_sum_exp, SoftmaxArguments)

}  // namespace pinna::cuda
