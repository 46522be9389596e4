// The Softmax, RowMax and LogSumExp ops. A team of threads (see row_team.cuh) takes one row. Softmax makes two passes,
// and reads the row only once if it fits in the team's registers. Memory bandwidth bounds all three.
#include "backends/cuda/kernels/log_sum.cuh"

namespace pinna::cuda {
namespace {

template <class Kind>
PINNA_INLINE void softmax(const SoftmaxArguments& op, int64_t row) {
  const Row<Kind> out(op.out, row);
  const ScaledExp exp{op.scale};
  auto slice = slice_row<kept_packs>(Row<Kind>(op.x, row), out, op.shape.cols);
  const LogSum own = own_log_sum(slice, exp);
  const LogSum total = team_log_sum(own, exp);
  const float factor = total.sum == 0 ? 0 : exp(own.max, total.max) / total.sum;
  slice.second_pass([&](bool reloaded) {
    if (reloaded) slice.each_value([&](float& value) { value = exp(value, own.max); });
    slice.each_value([&](float& value) { value *= factor; });
    slice.each([&](int col, const auto& pack) { out.store(col, pack); });
  });
}

// The first pass replaces the values with their exponentials, so the second reads the row again, from the cache.
template <class Kind>
PINNA_INLINE void log_of_softmax(const SoftmaxArguments& op, int64_t row) {
  const Row<Kind> out(op.out, row);
  const ScaledExp exp{op.scale};
  auto slice = slice_row<kept_packs>(Row<Kind>(op.x, row), out, op.shape.cols);
  const LogSum total = team_log_sum(own_log_sum(slice, exp), exp);
  const float log_sum = total.sum == 0 ? 0 : logf(total.sum);
  slice.first_pass([&] {
    slice.each_value([&](float& value) { value = (value - softmax_shift(total.max)) * op.scale - log_sum; });
    slice.each([&](int col, const auto& pack) { out.store(col, pack); });
  });
}

template <class Kind>
PINNA_INLINE void row_max(const SoftmaxArguments& op, int64_t row) {
  const Row<Kind> x(op.x, row);
  auto slice = slice_row<kept_packs>(x, x, op.shape.cols);
  float max = -INFINITY;
  slice.first_pass([&] { max = max_of_held(slice, max); });
  max = reduce_team(max, Max{}, -INFINITY);
  if (threadIdx.x == 0) *row_of<float>(op.out, row) = max;
}

// The op's optional `max` input is ignored, because the online softmax reads the row only once anyway.
template <class Kind>
PINNA_INLINE void log_sum_exp(const SoftmaxArguments& op, int64_t row) {
  const LogSum total = log_sum_of(Row<Kind>(op.x, row), op.shape.cols);
  if (threadIdx.x == 0) *row_of<float>(op.out, row) = total.max + logf(total.sum);
}

}  // namespace

PINNA_ROW_KERNELS(softmax, SoftmaxArguments)
PINNA_ROW_KERNELS(log_of_softmax, SoftmaxArguments)
PINNA_ROW_KERNELS(row_max, SoftmaxArguments)
PINNA_ROW_KERNELS(log_sum_exp, SoftmaxArguments)

}  // namespace pinna::cuda
