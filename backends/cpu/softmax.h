// The denominator of a log-softmax, which several ops need.
#pragma once

#include <cmath>

#include "backends/cpu/kernels.h"

namespace pinna::cpu {

// log(sum(exp(x))) is top + rest. They are kept apart, since a large top would round the rest away.
struct LogSum {
  float top;
  float rest;

  float total() const { return top + rest; }
  float logprob(float logit) const { return logit - top - rest; }
};

inline LogSum log_sum(const RowKernels& kernels, Values x, int64_t count, float top) {
  return {top, std::isinf(top) ? 0 : std::log(kernels.exponentiate(x, 1, top, nullptr, count))};
}

inline LogSum log_sum(const RowKernels& kernels, Values x, int64_t count) {
  return log_sum(kernels, x, count, kernels.maximum(x, count));
}

}  // namespace pinna::cpu
