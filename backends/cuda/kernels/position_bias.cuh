// The bias that Transformer-XL adds to a query before it meets the relative positions.
#pragma once

#include "backends/cuda/kernels/mma.cuh"

namespace pinna::cuda {

// A lane's columns of one head's bias, for heads that are padded to `Size` values.
template <int Size>
class PositionBias {
 public:
  // `bias` has the columns of all heads, or is null.
  PINNA_INLINE PositionBias(const float* bias, int head, int head_cols) {
#pragma unroll
    for (int i = 0; i < Size / 8; ++i) {
      const int col = head * head_cols + i * 8 + fragment_col();
      pairs_[i] = bias != nullptr && i * 8 < head_cols ? float2{bias[col], bias[col + 1]} : float2{};
    }
  }

  // Adds the bias to the A fragments of 16 queries.
  PINNA_INLINE void add(const uint4 (&q)[Size / 16], uint4 (&out)[Size / 16]) const {
    const auto biased = [&](uint32_t pair, int fragment) {
      return pack_halves(half_to_float(pair) + pairs_[fragment].x, half_to_float(pair >> 16) + pairs_[fragment].y);
    };
#pragma unroll
    for (int i = 0; i < Size / 16; ++i)
      out[i] = {biased(q[i].x, 2 * i), biased(q[i].y, 2 * i), biased(q[i].z, 2 * i + 1), biased(q[i].w, 2 * i + 1)};
  }

 private:
  float2 pairs_[Size / 8];
};

}  // namespace pinna::cuda
