#include "backends/cpu/cache.h"

#include <algorithm>
#include <array>

#include "core/integers.h"

namespace pinna::cpu {
namespace {

CacheElement element_for(Precision precision) {
  if (precision == Precision::exact) return CacheElement::f32;
  return precision == Precision::balanced ? CacheElement::f16 : CacheElement::int8;
}

int64_t bytes_of(CacheElement element) {
  if (element == CacheElement::f32) return 4;
  return element == CacheElement::f16 ? 2 : 1;
}

}  // namespace

PlaneCache::PlaneCache(const KvCacheShape& its_shape)
    : KvCache(its_shape),
      element(element_for(shape.precision)),
      line_bytes_(square_side * bytes_of(element)),
      stream_bytes_(round_up(shape.positions, square_side) / memory_streams * line_bytes_ + stream_gap_bytes),
      plane_bytes_(memory_streams * stream_bytes_ +
                   (element == CacheElement::int8 ? round_up(shape.positions, square_side) * sizeof(float) : 0)),
      memory_(shape.slots * shape.layers * 2 * shape.heads * plane_bytes_) {}

Plane PlaneCache::plane(int64_t slot, int64_t index) const {
  std::byte* start = memory_.data() + (slot * shape.layers * 2 * shape.heads + index) * plane_bytes_;
  auto* scales = reinterpret_cast<float*>(start + memory_streams * stream_bytes_);
  return {start, element == CacheElement::int8 ? scales : nullptr};
}

template <class Element>
void PlaneCache::write_position(const Element* head, const Plane& to, bool transposed, int64_t position) const {
  const auto elements_of = [&](int64_t index) { return reinterpret_cast<Element*>(line(to, index)); };
  if (!transposed) {
    std::copy_n(head, square_side, elements_of(position));
    return;
  }
  const int64_t in_square = position % square_side;
  for (int stream = 0; stream < memory_streams; ++stream) {
    Element* column = elements_of(position - in_square + stream) + in_square;
    for (int i = 0; i < square_side / memory_streams; ++i) column[i * square_side] = head[i * memory_streams + stream];
  }
}

void PlaneCache::write(const RowKernels& kernels, KvSlot place, int64_t plane_index, float* floats) const {
  const Plane to = plane(place.slot, plane_index);
  const bool is_key = plane_index / shape.heads % 2 == 0;
  if (element == CacheElement::f32) {
    write_position(floats, to, is_key, place.position);
  } else if (element == CacheElement::f16) {
    std::array<uint16_t, square_side> halves;
    kernels.scale(values_at(floats), 1, {halves.data(), DType::f16}, square_side);
    write_position(halves.data(), to, is_key, place.position);
  } else {
    std::array<int8_t, square_side> bytes;
    to.scales[place.position] = kernels.quantise_head(floats, bytes.data());
    write_position(bytes.data(), to, is_key, place.position);
  }
}

}  // namespace pinna::cpu
