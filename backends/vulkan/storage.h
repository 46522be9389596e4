// How weights and caches lie in memory: in pieces, each of which fits one binding.
#pragma once

#include "backends/vulkan/adapter.h"
#include "compute/device.h"

namespace pinna::vulkan {

// The operands of tiled products are padded with zeros to a multiple of this many inputs.
inline constexpr int64_t depth_multiple = 64;

// Row-major, in f16 or f32, or in int8 with an f16 scale and minimum for each block.
class PackedWeights : public Weights {
 public:
  struct Piece {
    int64_t first_row = 0;
    Tensor values;  // int8 comes as i32, four to an element
    Tensor scales;  // int8 only
  };

  PackedWeights(Device& device, const Limits& limits, const HostMatrix& matrix, Precision precision, WeightUse use);

  std::vector<Piece> pieces;
};

// Planes of [slot][head][position][head size]: the keys of a layer, then its values, then those of the next.
class PlanarCache : public KvCache {
 public:
  PlanarCache(Device& device, const Limits& limits, const KvCacheShape& its_shape);

  // A plane in each row, from `first` to the end of its piece.
  Tensor planes_from(int64_t first) const;
  Tensor keys(int64_t layer) const { return planes_from(2 * layer).row_range(0, 1); }
  Tensor values(int64_t layer) const { return planes_from(2 * layer + 1).row_range(0, 1); }

 private:
  std::vector<Tensor> pieces_;
};

// The most that a tensor may span, wherever it starts.
inline int64_t bindable_bytes(const Limits& limits) { return limits.binding_bytes - 2 * Buffer::alignment; }

}  // namespace pinna::vulkan
