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

template <class Element>
void write_position(const Element* head, const Plane& plane, bool transposed, int64_t position) {
  auto* squares = reinterpret_cast<Element*>(plane.squares);
  if (transposed) {
    Element* column = squares + position / square_side * square_side * square_side + position % square_side;
    for (int64_t i = 0; i < square_side; ++i) column[i * square_side] = head[i];
  } else {
    std::copy_n(head, square_side, squares + position * square_side);
  }
}

}  // namespace

PlaneCache::PlaneCache(const CacheShape& its_shape)
    : Cache(its_shape),
      element(element_for(shape.precision)),
      element_bytes_(bytes_of(element)),
      squares_bytes_(round_up(shape.positions, square_side) * square_side * element_bytes_),
      plane_bytes_(squares_bytes_ +
                   (element == CacheElement::int8 ? round_up(shape.positions, square_side) * sizeof(float) : 0)),
      memory_(shape.slots * shape.layers * 2 * shape.heads * plane_bytes_) {}

Plane PlaneCache::plane(int64_t slot, int64_t index) const {
  std::byte* start = memory_.data() + (slot * shape.layers * 2 * shape.heads + index) * plane_bytes_;
  return {start, element == CacheElement::int8 ? reinterpret_cast<float*>(start + squares_bytes_) : nullptr};
}

void PlaneCache::write(const RowKernels& kernels, CachePlace place, int64_t plane_index, float* floats) const {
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
