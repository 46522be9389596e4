// Softmax, RowMax and LogSumExp. A team takes a row. Softmax makes two passes, and reads the row once if it fits in the
// team's registers. Bound by memory.
#include "backends/cuda/kernels/log_sum.cuh"

namespace pinna::cuda {
namespace {

template <class Kind>
PINNA_INLINE void softmax(const SoftmaxArguments& op, int64_t row) {
  const Row<Kind> out(op.out, row);
  const ScaledExp exp{op.scale};
  auto share = share_row<kept_packs>(Row<Kind>(op.x, row), out, op.shape.cols);
  const LogSum own = own_log_sum(share, exp);
  const LogSum total = team_log_sum(own, exp);
  const float factor = total.sum == 0 ? 0 : exp(own.max, total.max) / total.sum;
  share.second_pass([&](bool reloaded) {
    if (reloaded) share.each_value([&](float& value) { value = exp(value, own.max); });
    share.each_value([&](float& value) { value *= factor; });
    share.each([&](int col, const auto& pack) { out.store(col, pack); });
  });
}

template <class Kind>
PINNA_INLINE void row_max(const SoftmaxArguments& op, int64_t row) {
  const Row<Kind> x(op.x, row);
  auto share = share_row<kept_packs>(x, x, op.shape.cols);
  float max = -INFINITY;
  share.first_pass([&] { max = max_of_held(share, max); });
  max = reduce_team(max, Max{}, -INFINITY);
  if (threadIdx.x == 0) *row_of<float>(op.out, row) = max;
}

// A maximum that is known already would save nothing, as the row is read once either way.
template <class Kind>
PINNA_INLINE void log_sum_exp(const SoftmaxArguments& op, int64_t row) {
  const LogSum total = log_sum_of(Row<Kind>(op.x, row), op.shape.cols);
  if (threadIdx.x == 0) *row_of<float>(op.out, row) = total.max + logf(total.sum);
}

}  // namespace

PINNA_ROW_KERNELS(softmax, SoftmaxArguments)
PINNA_ROW_KERNELS(row_max, SoftmaxArguments)
PINNA_ROW_KERNELS(log_sum_exp, SoftmaxArguments)

}  // namespace pinna::cuda
