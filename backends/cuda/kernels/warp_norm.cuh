// The norm before a tensor-core product: an f32 row is held in registers and written as f16. Rows are aligned, and
// `cols` is a multiple of 4.
#pragma once

#include "backends/cuda/kernels/common.cuh"

namespace pinna::cuda {

PINNA_INLINE float4 floats_at(const float* row, int col) { return *reinterpret_cast<const float4*>(row + col); }

// A thread's part of a row: `Packs` fours, `step` columns apart.
//
// One pass sums the differences from the row's first value and their squares, which halves the time spent on
// reductions. That value is at most sqrt(cols) deviations from the mean, so the variance keeps more bits than f16 has.
template <int Packs>
class NormShare {
 public:
  PINNA_INLINE NormShare(const float* x, int cols, int first, int step) : cols_(cols), first_(first), step_(step) {
    const float origin = x[0];
#pragma unroll
    for (int i = 0; i < Packs; ++i) values_[i] = floats_at(x, col(i));
#pragma unroll
    for (int i = 0; i < Packs; ++i) {
      float4& value = values_[i];
      value = {value.x - origin, value.y - origin, value.z - origin, value.w - origin};
      const float sum = (value.x + value.y) + (value.z + value.w);
      const float squares = (value.x * value.x + value.y * value.y) + (value.z * value.z + value.w * value.w);
      if (has(i)) sums_ = {sums_.x + sum, sums_.y + squares};
    }
  }

  PINNA_INLINE float2 warp_sums() const { return {reduce_lanes(sums_.x, Sum{}), reduce_lanes(sums_.y, Sum{})}; }

  // parameters(i, col) gives the i-th pack's weights and biases.
  template <class Parameters>
  PINNA_INLINE void store(float2 row_sums, float epsilon, __half* out, Parameters parameters) const {
    const float share = __fdividef(1, cols_);
    const float mean = row_sums.x * share;
    const float inverse = rsqrtf(fmaxf(row_sums.y * share - mean * mean, 0) + epsilon);
    const auto norm = [&](float value, float weight, float bias) {
      return (value * inverse - mean * inverse) * weight + bias;
    };
    uint2 halves[Packs];
#pragma unroll
    for (int i = 0; i < Packs; ++i) {
      const float4 value = values_[i];
      const auto [weight, bias] = parameters(i, col(i));
      halves[i] = {pack_halves(norm(value.x, weight.x, bias.x), norm(value.y, weight.y, bias.y)),
                   pack_halves(norm(value.z, weight.z, bias.z), norm(value.w, weight.w, bias.w))};
    }
#pragma unroll
    for (int i = 0; i < Packs; ++i) {
      if (has(i)) *reinterpret_cast<uint2*>(out + col(i)) = halves[i];
    }
  }

 private:
  PINNA_INLINE bool has(int pack) const { return first_ + pack * step_ < cols_; }
  PINNA_INLINE int col(int pack) const { return has(pack) ? first_ + pack * step_ : 0; }

  int cols_;
  int first_;
  int step_;
  float4 values_[Packs];
  float2 sums_{};
};

struct NormParameters {
  float4 weight;
  float4 bias;
};

PINNA_INLINE void normalise_in_warp(const float* x, int cols, const float* weight, const float* bias, float epsilon,
                                    __half* out) {
  constexpr int step = 4 * warp_size;
  const auto normalise = [&](const auto& share) {
    share.store(share.warp_sums(), epsilon, out,
                [&](int, int col) { return NormParameters{floats_at(weight, col), floats_at(bias, col)}; });
  };
  if (cols <= 4 * step) return normalise(NormShare<4>(x, cols, lane_index() * 4, step));
  if (cols <= 6 * step) return normalise(NormShare<6>(x, cols, lane_index() * 4, step));
  normalise(NormShare<max_warp_norm_cols / step>(x, cols, lane_index() * 4, step));
}

}  // namespace pinna::cuda
