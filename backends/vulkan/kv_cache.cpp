#include "backends/vulkan/kv_cache.h"

#include <algorithm>

namespace pinna::vulkan {

PlanarKvCache::PlanarKvCache(Device& device, const Limits& limits, const KvCacheShape& its_shape) : KvCache(its_shape) {
  const DType type = shape.precision == Precision::exact ? DType::f32 : DType::f16;
  const int64_t plane = shape.slots * shape.positions * shape.width();
  const int64_t piece_planes = limits.bindable_bytes() / std::max<int64_t>(plane * size_of(type), 1);
  if (piece_planes == 0) {
    fail(ErrorCode::limit, "one layer's keys for ", shape.slots, " slots take ", plane * size_of(type),
         " bytes, which is past the Vulkan device's limit of ", limits.binding_bytes, " for a binding");
  }
  for (int64_t left = planes_per_layer * shape.layers; left > 0; left -= piece_planes) {
    pieces_.push_back(device.tensor(type, std::min(left, piece_planes), plane));
  }
}

Tensor PlanarKvCache::planes_from(int64_t first) const {
  const int64_t piece_planes = pieces_.front().rows;
  const Tensor& piece = pieces_[first / piece_planes];
  return piece.row_range(first % piece_planes, piece.rows - first % piece_planes);
}

}  // namespace pinna::vulkan
