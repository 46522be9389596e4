// Running means and variances.
#pragma once

#include "backends/cuda/kernels/common.cuh"

namespace pinna::cuda {

// The count, the mean and the sum of squared deviations of some values. Two sets merge without cancellation by the
// parallel variance formula of Chan, Golub and LeVeque.
struct Moments {
  float count = 0;
  float mean = 0;
  float squares = 0;

  PINNA_INLINE void add(const Moments& other) {
    if (count == 0) {
      *this = other;
    } else if (other.count > 0) {
      const float fraction = other.count / (count + other.count);
      const float step = other.mean - mean;
      *this = {count + other.count, mean + fraction * step, squares + other.squares + count * fraction * step * step};
    }
  }
};

}  // namespace pinna::cuda
