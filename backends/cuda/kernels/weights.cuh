// Reads weights in their stored formats, and dequantises int8 weights.
#pragma once

#include "backends/cuda/kernels/common.cuh"

namespace pinna::cuda {

// A row of int8 weights in global or shared memory, laid out as WeightsView describes.
struct QuantisedRow {
  const int8_t* values;
  const __half2* scales;  // each quantisation block's scale and minimum

  PINNA_INLINE QuantisedRow(const void* start, int cols)
      : values(static_cast<const int8_t*>(start)), scales(reinterpret_cast<const __half2*>(values + cols)) {}

  PINNA_INLINE float operator[](int col) const {
    const float2 block = __half22float2(scales[col / quant_block_size]);
    return block.x * values[col] + block.y;
  }

  // Dequantises eight weights of a quantisation block to f16, starting at weight 8 * octet. This avoids
  // integer-to-float conversions: with 0x64 as the high byte and value + 128 as the low byte, an f16 equals 1024 + 128
  // + value.
  PINNA_INLINE uint4 halves(int block, int octet) const {
    constexpr uint32_t signs = 0x80808080U;
    constexpr uint32_t exponents = 0x64646464U;
    const uint2 bytes = reinterpret_cast<const uint2*>(values + block * quant_block_size)[octet];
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

// `type` must equal weights.values.type. It is a parameter so that a caller can pass a constant and compile out the
// branches.
PINNA_INLINE float load_weight(const WeightsView& weights, Element type, int row, int col) {
  if (type == Element::int8) return quantised_row(weights, row)[col];
  return load(weights.values.data, type, row * weights.values.stride + col);
}

}  // namespace pinna::cuda
