// The norm before a tensor-core product: one warp holds an f32 row in registers and writes it as f16.
#pragma once

#include "backends/cuda/kernels/common.cuh"

namespace pinna::cuda {

// `cols` is a multiple of 4, and all rows are aligned.
PINNA_INLINE void normalise_to_halves(const float* x, int cols, const float* weight, const float* bias, float epsilon,
                                      __half* out) {
  constexpr int packs = max_warp_norm_cols / 4 / warp_size;
  const auto col_of = [](int pack) { return (pack * warp_size + lane_index()) * 4; };
  const auto pack_at = [&](const float* row, int pack) { return *reinterpret_cast<const float4*>(row + col_of(pack)); };
  const float share = __frcp_rn(cols);
  float4 values[packs];
  float sum = 0;
#pragma unroll
  for (int i = 0; i < packs; ++i) values[i] = col_of(i) < cols ? pack_at(x, i) : float4{};
#pragma unroll
  for (const float4& value : values) sum += (value.x + value.y) + (value.z + value.w);
  const float mean = reduce_lanes(sum, Sum{}) * share;

  float squares = 0;
#pragma unroll
  for (int i = 0; i < packs; ++i) {
    float4& value = values[i];
    value = {value.x - mean, value.y - mean, value.z - mean, value.w - mean};
    if (col_of(i) < cols) squares += (value.x * value.x + value.y * value.y) + (value.z * value.z + value.w * value.w);
  }
  const float inverse = rsqrtf(reduce_lanes(squares, Sum{}) * share + epsilon);

#pragma unroll
  for (int i = 0; i < packs; ++i) {
    if (col_of(i) >= cols) continue;
    const float4 value = values[i];
    const float4 scale = pack_at(weight, i);
    const float4 shift = pack_at(bias, i);
    *reinterpret_cast<uint2*>(out + col_of(i)) = {
        pack_halves(value.x * inverse * scale.x + shift.x, value.y * inverse * scale.y + shift.y),
        pack_halves(value.z * inverse * scale.z + shift.z, value.w * inverse * scale.w + shift.w)};
  }
}

}  // namespace pinna::cuda
