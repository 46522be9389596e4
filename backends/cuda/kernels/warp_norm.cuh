// The layer norm before a tensor-core GEMM or GEMV. It holds an f32 row in registers and writes it as f16. Rows must be
// 16-byte aligned, and `cols` must be a multiple of 4.
#pragma once

#include "backends/cuda/kernels/common.cuh"

namespace pinna::cuda {

PINNA_INLINE float4 floats_at(const float* row, int col) { return *reinterpret_cast<const float4*>(row + col); }

// One thread's part of a row: `Packs` float4 values that lie `step` columns apart.
//
// The mean and variance come from a single pass that sums each value's difference from the row's first value, and the
// squares of those differences. That halves the time spent in reductions. The first value is at most sqrt(cols)
// standard deviations from the mean, so cancellation still leaves the variance more bits than f16 has.
template <int Packs>
class NormSlice {
 public:
  PINNA_INLINE NormSlice(const float* x, int cols, int first, int step) : cols_(cols), first_(first), step_(step) {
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

  // Normalises the slice and stores it. `row_sums` is warp_sums() over the whole row, and parameters(i, col) returns
  // the NormParameters of pack i.
  template <class Parameters>
  PINNA_INLINE void store(float2 row_sums, float epsilon, __half* out, Parameters parameters) const {
    const float inverse_cols = __fdividef(1, cols_);
    const float mean = row_sums.x * inverse_cols;
    const float inverse = rsqrtf(fmaxf(row_sums.y * inverse_cols - mean * mean, 0) + epsilon);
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

// Normalises a row with one warp. Shorter rows take variants that hold fewer packs and so issue fewer loads.
PINNA_INLINE void normalise_in_warp(const float* x, int cols, const float* weight, const float* bias, float epsilon,
                                    __half* out) {
  constexpr int step = 4 * warp_size;
  const auto normalise = [&](const auto& slice) {
    slice.store(slice.warp_sums(), epsilon, out,
                [&](int, int col) { return NormParameters{floats_at(weight, col), floats_at(bias, col)}; });
  };
  if (cols <= 4 * step) return normalise(NormSlice<4>(x, cols, lane_index() * 4, step));
  if (cols <= 6 * step) return normalise(NormSlice<6>(x, cols, lane_index() * 4, step));
  normalise(NormSlice<max_warp_norm_cols / step>(x, cols, lane_index() * 4, step));
}

}  // namespace pinna::cuda
