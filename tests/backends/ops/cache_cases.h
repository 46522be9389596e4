// Helpers for the cases that write or read a KV cache.
#pragma once

#include "backends/ops/case.h"

namespace pinna::test {

inline constexpr KvSlot idle_slot{no_slot, 0};

// With keys in [-1, 1], such queries give scores with a standard deviation of about 2. The softmax is then sharp enough
// for a single wrong key to show.
inline constexpr Contents queries{.spread = 6};
inline constexpr float whisper_scale = 0.125F;

// Adds `op`, which writes `layers` layers at `slot_mapping`, and reads keys and values back through the attention ops.
// The cache is filled beforehand and has a spare layer, so that a write to a wrong position shows as well.
void add_cache_write(Case& test, Linear op, int64_t heads, int64_t layers, int64_t positions,
                     const std::vector<KvSlot>& slot_mapping);

// Returns `op` with a cache of random keys and values. The caller has set the op's q, out, group and scale. With
// `beam_indirection`, each row reads a random slot at each earlier position.
CachedAttention over_filled_cache(Case& test, CachedAttention op, int64_t positions,
                                  const std::vector<KvSlot>& slot_mapping, bool beam_indirection = false);

// Returns the slot mapping of a decoder step. Each group of rows has its own slot and one position from `first` to
// `last`. The slots are shuffled, and some groups are idle.
std::vector<KvSlot> step_slots(Case& test, int64_t rows, int64_t group, int32_t first, int32_t last);
// Returns the slot mapping of a prompt: one slot with its positions shuffled, and then a few idle rows.
std::vector<KvSlot> prompt_slots(Case& test, int64_t rows);

}  // namespace pinna::test
