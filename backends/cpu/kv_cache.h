// The KV cache in the CPU's layout.
#pragma once

#include "backends/cpu/memory.h"

namespace pinna::cpu {

// The keys, or the values, of one head in one layer of one slot. A plane is a sequence of chunks of `kv_chunk`
// positions, and a chunk is the B operand of a GEMV. For values, a k-row is one position. Keys are transposed within
// their chunk, so a k-row is one channel of all the chunk's positions.
struct KvPlane {
  std::byte* streams;
  float* scales;  // An int8 cache has one scale for each position. For other types this is null.
};

// Stores f32 in `exact`, f16 in `balanced` and int8 in `fast`. The planes of a slot are contiguous, so a slot that is
// never used has no resident pages.
class CpuKvCache final : public KvCache {
 public:
  explicit CpuKvCache(const KvCacheShape& its_shape);

  const KvType type;

  KvPlane keys(int64_t slot, int64_t layer, int64_t head) const { return plane(slot, 2 * layer * shape.heads + head); }
  KvPlane values(int64_t slot, int64_t layer, int64_t head) const { return keys(slot, layer, head + shape.heads); }

  // Returns the address of a k-row. `index` counts from the start of the plane, across its chunks.
  std::byte* k_row(const KvPlane& of, int64_t index) const {
    return of.streams + index % memory_streams * stream_bytes_ + index / memory_streams * k_row_bytes_;
  }

  // Stores one head's key or value vector at one position. `plane_index` follows the order of KvCacheWrite's columns:
  // within each layer, all heads' keys and then all heads' values.
  void write(const RowKernels& kernels, KvSlot target, int64_t plane_index, float* floats) const;

 private:
  KvPlane plane(int64_t slot, int64_t index) const;
  template <class Element>
  void write_position(const Element* head, const KvPlane& to, bool transposed, int64_t position) const;

  int64_t k_row_bytes_;
  int64_t stream_bytes_;
  int64_t plane_bytes_;
  Memory memory_;
};

}  // namespace pinna::cpu
