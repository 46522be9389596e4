// LayerNorm. A team takes a row in two passes, and reads it once if it fits in the team's registers. Bound by memory.
#include "backends/cuda/kernels/row_team.cuh"

namespace pinna::cuda {
namespace {

// A count, a mean and the squares about that mean, which merge without cancellation (Chan, Golub and LeVeque).
struct Moments {
  float count = 0;
  float mean = 0;
  float squares = 0;

  template <int N>
  PINNA_INLINE void add(const Pack<N>& pack) {
    float sum = 0;
#pragma unroll
    for (const float value : pack.values) sum += value;
    const float pack_mean = sum * (1.0F / N);
#pragma unroll
    for (const float value : pack.values) squares += (value - pack_mean) * (value - pack_mean);
    const float share = N / (count + N);
    const float step = pack_mean - mean;
    squares += count * share * step * step;
    mean += share * step;
    count += N;
  }
};

template <int N, class Source>
PINNA_INLINE void normalise(const LayerNormArguments& op, int64_t row, const Source& source) {
  const Row out(op.out, row);
  RowShare<N, kept_packs, Source> share(source, out, op.shape.cols);
  Moments own;
  share.first_pass([&](int, const auto& x) { own.add(x); });

  const float mean = reduce_team(own.count * own.mean, Sum{}, 0) / op.shape.cols;
  const float squares = reduce_team(own.squares + own.count * (own.mean - mean) * (own.mean - mean), Sum{}, 0);
  const float inverse_deviation = 1 / sqrtf(squares / op.shape.cols + op.norm.epsilon);
  if (threadIdx.x == 0 && op.mean != nullptr) op.mean[row] = mean;
  if (threadIdx.x == 0 && op.inverse_deviation != nullptr) op.inverse_deviation[row] = inverse_deviation;

  share.second_pass([&]<int M>(int col, Pack<M> x) {
    const Pack<M> weight = Row(op.norm.weight, 0).load<M>(col);
    const Pack<M> bias = Row(op.norm.bias, 0).load<M>(col);
    if (op.sum.data != nullptr) Row(op.sum, row).store(col, x);
#pragma unroll
    for (int i = 0; i < M; ++i) x[i] = (x[i] - mean) * inverse_deviation * weight[i] + bias[i];
    out.store(col, x);
  });
}

template <int N>
PINNA_INLINE void layer_norm(const LayerNormArguments& op, int64_t row) {
  normalise<N>(op, row, Row(op.x, row));
}

template <int N>
PINNA_INLINE void residual_layer_norm(const LayerNormArguments& op, int64_t row) {
  normalise<N>(op, row, RowSum{{{op.x, row}, {op.residual, row}}});
}

}  // namespace

PINNA_ROW_KERNELS(layer_norm, LayerNormArguments)
PINNA_ROW_KERNELS(residual_layer_norm, LayerNormArguments)

}  // namespace pinna::cuda
