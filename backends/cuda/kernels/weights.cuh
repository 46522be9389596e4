// Reading weights in the formats in which they are kept.
#pragma once

#include "backends/cuda/kernels/common.cuh"

namespace pinna::cuda {

struct BlockScale {
  float scale;
  float minimum;

  PINNA_INLINE float operator()(int8_t value) const { return scale * value + minimum; }
};

// Of the int8 value at `index`.
PINNA_INLINE BlockScale block_scale(const WeightsView& weights, int64_t index) {
  return {half_to_float(weights.scales[index / scale_block]),
          weights.minimums != nullptr ? half_to_float(weights.minimums[index / scale_block]) : 0};
}

// `type` is that of the values: a caller that makes it a constant loses the branches.
PINNA_INLINE float load_weight(const WeightsView& weights, Element type, int row, int col) {
  const int64_t index = row * weights.values.stride + col;
  if (type != Element::int8) return load(weights.values.data, type, index);
  return block_scale(weights, index)(static_cast<const int8_t*>(weights.values.data)[index]);
}

// Eight int8 weights as f16, from a column that is a multiple of 8. Past the last column they are zeros.
PINNA_INLINE uint4 expand_weights(const WeightsView& weights, int row, int col) {
  const bool inside = col < weights.cols;
  const int64_t index = row * weights.values.stride + (inside ? col : 0);
  const uint2 bytes = *reinterpret_cast<const uint2*>(static_cast<const int8_t*>(weights.values.data) + index);
  const BlockScale widen = block_scale(weights, index);
  const auto pair = [&](uint32_t two) { return inside ? pack_halves(widen(two), widen(two >> 8)) : 0; };
  return {pair(bytes.x), pair(bytes.x >> 16), pair(bytes.y), pair(bytes.y >> 16)};
}

}  // namespace pinna::cuda
