// Attention keys and values as the CPU keeps them.
#pragma once

#include "backends/cpu/memory.h"

namespace pinna::cpu {

// The keys, or the values, of one head of one layer of one slot: a square for each 64 positions. A line of a square of
// values is a position. Keys are transposed, so that both scores and results are weighted sums of lines.
struct Plane {
  std::byte* streams;
  float* scales;  // of each position in an int8 cache; else null
};

// f32 in `exact`, f16 in `balanced`, int8 in `fast`. A slot's planes lie together, so an unused one costs no memory.
class PlaneCache final : public KvCache {
 public:
  explicit PlaneCache(const KvCacheShape& its_shape);

  const CacheElement element;

  Plane keys(int64_t slot, int64_t layer, int64_t head) const { return plane(slot, 2 * layer * shape.heads + head); }
  Plane values(int64_t slot, int64_t layer, int64_t head) const { return keys(slot, layer, head + shape.heads); }

  // Line `index` of a plane, counted through its squares.
  std::byte* line(const Plane& of, int64_t index) const {
    return of.streams + index % memory_streams * stream_bytes_ + index / memory_streams * line_bytes_;
  }

  // Writes one head's worth of floats. Planes are counted as KvCacheWrite counts columns.
  void write(const RowKernels& kernels, KvSlot place, int64_t plane_index, float* floats) const;

 private:
  Plane plane(int64_t slot, int64_t index) const;
  template <class Element>
  void write_position(const Element* head, const Plane& to, bool transposed, int64_t position) const;

  int64_t line_bytes_;
  int64_t stream_bytes_;
  int64_t plane_bytes_;
  Memory memory_;
};

}  // namespace pinna::cpu
