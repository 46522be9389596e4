// The LayerNorm op. A team of threads (see row_team.cuh) takes one row in two passes: the first finds the mean and
// variance, and the second normalises. The row is read only once if it fits in the team's registers and shared memory.
// Memory bandwidth bounds it.
#include "backends/cuda/kernels/moments.cuh"
#include "backends/cuda/kernels/row_team.cuh"

namespace pinna::cuda {
namespace {

template <class Slice>
PINNA_INLINE Moments moments_of_held(Slice& slice) {
  Moments held;
  slice.each([&]<int N>(int, const Pack<N>&) { held.count += N; });
  slice.each_value([&](float value) { held.mean += value; });
  held.mean /= fmaxf(held.count, 1);
  slice.each_value([&](float value) { held.squares += (value - held.mean) * (value - held.mean); });
  return held;
}

template <class Kind, class Source>
PINNA_INLINE void normalise(const LayerNormArguments& op, int64_t row, const Source& source) {
  const Row<Kind> out(op.out, row);
  auto slice = slice_row<kept_packs, true>(source, out, op.shape.cols);
  Moments own;
  slice.first_pass([&] { own.add(moments_of_held(slice)); });

  const float mean = reduce_team(own.count * own.mean, Sum{}, 0) / op.shape.cols;
  const float squares = reduce_team(own.squares + own.count * (own.mean - mean) * (own.mean - mean), Sum{}, 0);
  const float inverse_deviation = 1 / sqrtf(squares / op.shape.cols + op.norm.epsilon);
  if (threadIdx.x == 0 && op.mean != nullptr) op.mean[row] = mean;
  if (threadIdx.x == 0 && op.inverse_deviation != nullptr) op.inverse_deviation[row] = inverse_deviation;

  const auto parameters = both(LooseRow<Kind>(op.norm.weight, 0), LooseRow<Kind>(op.norm.bias, 0));
  slice.second_pass([&](bool) {
    // For a long row, the weight and bias do not stay in L1, and no registers are free to load them early, so they are
    // prefetched.
    if (slice.has_batch(1)) {
      slice.each([&](int col, auto&) {
        parameters.first.prefetch(col);
        parameters.second.prefetch(col);
      });
    }
    slice.each([&]<int N>(int col, Pack<N>& x) {
      const auto [weight, bias] = parameters.unpack(parameters.template fetch<N>(col));
      if (op.sum.data != nullptr) Row<Kind>(op.sum, row).store(col, x);
#pragma unroll
      for (int i = 0; i < N; ++i) x[i] = (x[i] - mean) * inverse_deviation * weight[i] + bias[i];
      out.store(col, x);
    });
  });
}

template <class Kind>
PINNA_INLINE void layer_norm(const LayerNormArguments& op, int64_t row) {
  normalise<Kind>(op, row, Row<Kind>(op.x, row));
}

template <class Kind>
PINNA_INLINE void residual_layer_norm(const LayerNormArguments& op, int64_t row) {
  normalise<Kind>(op, row, RowSum<Row<Kind>, Row<Kind>>{{{op.x, row}, {op.residual, row}}});
}

}  // namespace

PINNA_ROW_KERNELS(layer_norm, LayerNormArguments)
PINNA_ROW_KERNELS(residual_layer_norm, LayerNormArguments)

}  // namespace pinna::cuda
