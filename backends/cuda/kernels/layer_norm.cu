// LayerNorm. A team takes a row in two passes, and reads it once if it fits in the team's registers. Bound by memory.
#include "backends/cuda/kernels/row_team.cuh"

namespace pinna::cuda {
namespace {

// A count, a mean and the squares about that mean, which merge without cancellation (Chan, Golub and LeVeque).
struct Moments {
  float count = 0;
  float mean = 0;
  float squares = 0;

  PINNA_INLINE void add(const Moments& other) {
    if (count == 0) {
      *this = other;
    } else if (other.count > 0) {
      const float share = other.count / (count + other.count);
      const float step = other.mean - mean;
      *this = {count + other.count, mean + share * step, squares + other.squares + count * share * step * step};
    }
  }
};

template <class Share>
PINNA_INLINE Moments moments_of_held(Share& share) {
  Moments held;
  share.each([&]<int N>(int, const Pack<N>&) { held.count += N; });
  share.each_value([&](float value) { held.mean += value; });
  held.mean /= fmaxf(held.count, 1);
  share.each_value([&](float value) { held.squares += (value - held.mean) * (value - held.mean); });
  return held;
}

template <class Kind, class Source>
PINNA_INLINE void normalise(const LayerNormArguments& op, int64_t row, const Source& source) {
  const Row<Kind> out(op.out, row);
  auto share = share_row<kept_packs, true>(source, out, op.shape.cols);
  Moments own;
  share.first_pass([&] { own.add(moments_of_held(share)); });

  const float mean = reduce_team(own.count * own.mean, Sum{}, 0) / op.shape.cols;
  const float squares = reduce_team(own.squares + own.count * (own.mean - mean) * (own.mean - mean), Sum{}, 0);
  const float inverse_deviation = 1 / sqrtf(squares / op.shape.cols + op.norm.epsilon);
  if (threadIdx.x == 0 && op.mean != nullptr) op.mean[row] = mean;
  if (threadIdx.x == 0 && op.inverse_deviation != nullptr) op.inverse_deviation[row] = inverse_deviation;

  const auto parameters = both(LooseRow<Kind>(op.norm.weight, 0), LooseRow<Kind>(op.norm.bias, 0));
  share.second_pass([&](bool) {
    // A long row's parameters do not stay in the L1 cache, and no registers are free to load them ahead.
    if (share.has_batch(1)) {
      share.each([&](int col, auto&) {
        parameters.first.prefetch(col);
        parameters.second.prefetch(col);
      });
    }
    share.each([&]<int N>(int col, Pack<N>& x) {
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
