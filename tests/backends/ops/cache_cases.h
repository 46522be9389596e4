// Parts of the cases that write or read a cache.
#pragma once

#include "backends/ops/case.h"

namespace pinna::test {

inline constexpr KvSlot idle_place{no_slot, 0};

// Against keys in [-1, 1], these give scores with a deviation of about 2, so that single keys matter.
inline constexpr Contents queries{.spread = 6};
inline constexpr float whisper_scale = 0.125F;

// Adds `op`, which writes `layers` layers at `slot_mapping`, and reads keys and values back through the attention ops.
// The cache is filled first and has a layer more, so a write to a wrong place shows as well.
void add_cache_write(Case& test, Linear op, int64_t heads, int64_t layers, int64_t positions,
                     const std::vector<KvSlot>& slot_mapping);

// `op` comes with its q, out, group and scale. With `beam_indirection`, each row reads a random slot at each earlier
// position.
CachedAttention over_filled_cache(Case& test, CachedAttention op, int64_t positions,
                                  const std::vector<KvSlot>& slot_mapping, bool beam_indirection = false);

// Each group has a slot of its own, in no order. Beams share a position up to `last`, and some groups are idle.
std::vector<KvSlot> step_places(Case& test, int64_t rows, int64_t group, int32_t first, int32_t last);
// One slot, the positions shuffled, and the last few rows idle.
std::vector<KvSlot> prompt_places(Case& test, int64_t rows);

}  // namespace pinna::test
