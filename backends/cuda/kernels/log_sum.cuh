// A softmax's denominator over a row, in one pass.
#pragma once

#include "backends/cuda/kernels/row_team.cuh"

namespace pinna::cuda {

template <int N>
PINNA_INLINE float max_of(float max, const Pack<N>& pack) {
#pragma unroll
  for (const float value : pack.values) max = Max{}(max, value);
  return max;
}

// exp(scale x) for a scale above 0. Subtracting before scaling keeps large inputs exact.
struct ScaledExp {
  float scale;

  PINNA_INLINE float operator()(float x, float max) const { return exp2f((x - softmax_shift(max)) * (scale * log2_e)); }
};

// Makes the share's first pass. `max` is that of x itself.
template <class Share>
PINNA_INLINE LogSum log_sum_of(Share& share, ScaledExp exp) {
  LogSum own{-INFINITY, 0};
  share.first_pass([&](int, const auto& x) {
    const float max = max_of(own.max, x);
    float sum = 0;
#pragma unroll
    for (const float value : x.values) sum += exp(value, max);
    own = {max, sum + own.sum * exp(own.max, max)};
  });
  const float max = reduce_team(own.max, Max{}, -INFINITY);
  return {max, reduce_team(own.sum * exp(own.max, max), Sum{}, 0)};
}

}  // namespace pinna::cuda
