// The layout of a KV cache in device memory.
#pragma once

#include "backends/vulkan/target.h"
#include "compute/device.h"

namespace pinna::vulkan {

// The cache is a sequence of planes of [slot][head][position][head size]: the first layer's keys, its values, the
// second layer's keys, and so on. The planes are grouped into pieces that each fit one binding.
class PlanarKvCache : public KvCache {
 public:
  static constexpr int64_t planes_per_layer = 2;

  PlanarKvCache(Device& device, const Limits& limits, const KvCacheShape& its_shape);

  // Returns a tensor with one plane in each row, from plane `first` to the end of the piece that holds it.
  Tensor planes_from(int64_t first) const;
  Tensor keys(int64_t layer) const { return planes_from(planes_per_layer * layer).row_range(0, 1); }
  Tensor values(int64_t layer) const { return planes_from(planes_per_layer * layer + 1).row_range(0, 1); }

 private:
  std::vector<Tensor> pieces_;
};

}  // namespace pinna::vulkan
