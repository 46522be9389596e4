#include "backends/cpu/kv_cache.h"

#include <algorithm>
#include <array>

#include "core/integers.h"

namespace pinna::cpu {
namespace {

KvType kv_type_for(Precision precision) {
  if (precision == Precision::exact) return KvType::f32;
  return precision == Precision::balanced ? KvType::f16 : KvType::int8;
}

int64_t bytes_of(KvType type) {
  if (type == KvType::f32) return sizeof(float);
  return type == KvType::f16 ? sizeof(uint16_t) : sizeof(int8_t);
}

}  // namespace

CpuKvCache::CpuKvCache(const KvCacheShape& its_shape)
    : KvCache(its_shape),
      type(kv_type_for(shape.precision)),
      k_row_bytes_(kv_chunk * bytes_of(type)),
      stream_bytes_(round_up(shape.positions, kv_chunk) / memory_streams * k_row_bytes_ + stream_gap_bytes),
      plane_bytes_(memory_streams * stream_bytes_ +
                   (type == KvType::int8 ? round_up(shape.positions, kv_chunk) * sizeof(float) : 0)),
      memory_(shape.slots * shape.layers * 2 * shape.heads * plane_bytes_) {}

KvPlane CpuKvCache::plane(int64_t slot, int64_t index) const {
  std::byte* start = memory_.data() + (slot * shape.layers * 2 * shape.heads + index) * plane_bytes_;
  auto* scales = reinterpret_cast<float*>(start + memory_streams * stream_bytes_);
  return {start, type == KvType::int8 ? scales : nullptr};
}

template <class Element>
void CpuKvCache::write_position(const Element* head, const KvPlane& to, bool transposed, int64_t position) const {
  const auto elements_of = [&](int64_t index) { return reinterpret_cast<Element*>(k_row(to, index)); };
  if (!transposed) {
    std::copy_n(head, kv_head_size, elements_of(position));
    return;
  }
  const int64_t in_chunk = position % kv_chunk;
  for (int stream = 0; stream < memory_streams; ++stream) {
    Element* column = elements_of(position - in_chunk + stream) + in_chunk;
    for (int i = 0; i < kv_head_size / memory_streams; ++i) {
      column[i * kv_chunk] = head[i * memory_streams + stream];
    }
  }
}

void CpuKvCache::write(const RowKernels& kernels, KvSlot target, int64_t plane_index, float* floats) const {
  const KvPlane to = plane(target.slot, plane_index);
  const bool is_key = plane_index / shape.heads % 2 == 0;
  if (type == KvType::f32) {
    write_position(floats, to, is_key, target.position);
  } else if (type == KvType::f16) {
    std::array<uint16_t, kv_head_size> halves;
    kernels.scale(floats_at(floats), 1, {halves.data(), DType::f16}, kv_head_size);
    write_position(halves.data(), to, is_key, target.position);
  } else {
    std::array<int8_t, kv_head_size> bytes;
    to.scales[target.position] = kernels.quantise_head(floats, bytes.data());
    write_position(bytes.data(), to, is_key, target.position);
  }
}

}  // namespace pinna::cpu
