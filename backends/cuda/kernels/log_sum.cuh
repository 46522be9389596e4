// A softmax's denominator over a row, in one pass.
#pragma once

#include "backends/cuda/kernels/row_team.cuh"

namespace pinna::cuda {

template <class Share>
PINNA_INLINE float max_of_held(Share& share, float max) {
  share.each_value([&](float value) { max = Max{}(max, value); });
  return max;
}

// exp(scale (x - max)) for a scale above 0. Subtracting before scaling keeps large inputs exact.
struct ScaledExp {
  float scale;

  PINNA_INLINE float operator()(float x, float max) const {
    return fast_exp2((x - softmax_shift(max)) * (scale * log2_e));
  }
};

// Makes the share's first pass, which leaves it holding exp(x, the thread's maximum).
template <class Share>
PINNA_INLINE LogSum own_log_sum(Share& share, ScaledExp exp) {
  LogSum own{-INFINITY, 0};
  share.first_pass([&] {
    const float max = max_of_held(share, own.max);
    float sum = 0;
    share.each_value([&](float& value) { sum += value = exp(value, max); });
    own = {max, sum + own.sum * exp(own.max, max)};
  });
  return own;
}

PINNA_INLINE LogSum team_log_sum(LogSum own, ScaledExp exp) {
  const float max = reduce_team(own.max, Max{}, -INFINITY);
  return {max, reduce_team(own.sum * exp(own.max, max), Sum{}, 0)};
}

template <class Kind>
PINNA_INLINE LogSum log_sum_of(const Row<Kind>& x, int cols) {
  auto share = share_row<kept_packs>(x, x, cols);
  return team_log_sum(own_log_sum(share, {1}), {1});
}

}  // namespace pinna::cuda
