// The log-sum-exp of a row, which is the normaliser of a log-softmax.
#pragma once

#include <cmath>

#include "backends/cpu/kernels.h"

namespace pinna::cpu {

// Holds log(sum(exp(x))) as two terms, because adding a large maximum would round the small second term away.
struct LogNormaliser {
  float max;
  float log_sum;  // This is log(sum(exp(x - max))).

  float total() const { return max + log_sum; }
  float logprob(float logit) const { return logit - max - log_sum; }
};

inline LogNormaliser log_sum_exp(const RowKernels& kernels, FloatPointer x, int64_t count, float max) {
  return {max, std::isinf(max) ? 0 : std::log(kernels.sum_exp(x, 1, max, nullptr, count))};
}

inline LogNormaliser log_sum_exp(const RowKernels& kernels, FloatPointer x, int64_t count) {
  return log_sum_exp(kernels, x, count, kernels.maximum(x, count));
}

}  // namespace pinna::cpu
