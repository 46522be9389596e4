// Computes a softmax's denominator over a row in one pass, with a running maximum (online softmax).
#pragma once

#include "backends/cuda/kernels/row_team.cuh"

namespace pinna::cuda {

template <class Slice>
PINNA_INLINE float max_of_held(Slice& slice, float max) {
  slice.each_value([&](float value) { max = Max{}(max, value); });
  return max;
}

// Computes exp(scale * (x - max)) for a scale above 0. Subtracting before scaling avoids losing precision on large
// inputs.
struct ScaledExp {
  float scale;

  PINNA_INLINE float operator()(float x, float max) const {
    return fast_exp2((x - softmax_shift(max)) * (scale * log2_e));
  }
};

// Makes the first pass over the thread's slice and returns its denominator. The last batch is left in registers as
// exp(scale * (x - the thread's maximum)).
template <class Slice>
PINNA_INLINE LogSum own_log_sum(Slice& slice, ScaledExp exp) {
  LogSum own{-INFINITY, 0};
  slice.first_pass([&] {
    const float max = max_of_held(slice, own.max);
    float sum = 0;
    slice.each_value([&](float& value) {
      value = exp(value, max);
      sum += value;
    });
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
  auto slice = slice_row<kept_packs>(x, x, cols);
  return team_log_sum(own_log_sum(slice, {1}), {1});
}

}  // namespace pinna::cuda
