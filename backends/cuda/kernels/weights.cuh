// Reading weights in the formats in which they are kept.
#pragma once

#include "backends/cuda/kernels/common.cuh"

namespace pinna::cuda {

// A row of int8 weights, in any memory.
struct QuantisedRow {
  const int8_t* values;
  const __half2* scales;  // and minimums

  PINNA_INLINE QuantisedRow(const void* start, int cols)
      : values(static_cast<const int8_t*>(start)), scales(reinterpret_cast<const __half2*>(values + cols)) {}

  PINNA_INLINE float operator[](int col) const {
    const float2 block = __half22float2(scales[col / scale_block]);
    return block.x * values[col] + block.y;
  }

  // The `octet`-th eight weights of a block, as f16. A byte set into the mantissa of 1024 needs no conversion.
  PINNA_INLINE uint4 halves(int block, int octet) const {
    constexpr uint32_t signs = 0x80808080U;
    constexpr uint32_t exponents = 0x64646464U;
    const uint2 bytes = reinterpret_cast<const uint2*>(values + block * scale_block)[octet];
    const __half2 scale = scales[block];
    const auto pair = [&](uint32_t four, uint32_t selector) {
      const uint32_t raised = __byte_perm(four ^ signs, exponents, selector);
      const __half2 plain = __hsub2(reinterpret_cast<const __half2&>(raised), __float2half2_rn(1024 + 128));
      const __half2 scaled = __hfma2(plain, __low2half2(scale), __high2half2(scale));
      return reinterpret_cast<const uint32_t&>(scaled);
    };
    return {pair(bytes.x, 0x4140), pair(bytes.x, 0x4342), pair(bytes.y, 0x4140), pair(bytes.y, 0x4342)};
  }
};

PINNA_INLINE QuantisedRow quantised_row(const WeightsView& weights, int row) {
  return {row_of<int8_t>(weights.values, row), weights.cols};
}

// `type` is that of the values: a caller that makes it a constant loses the branches.
PINNA_INLINE float load_weight(const WeightsView& weights, Element type, int row, int col) {
  if (type == Element::int8) return quantised_row(weights, row)[col];
  return load(weights.values.data, type, row * weights.values.stride + col);
}

}  // namespace pinna::cuda
