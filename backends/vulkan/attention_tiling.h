// Chooses the attention kernels and their tile sizes.
#pragma once

#include "backends/vulkan/target.h"
#include "compute/ops.h"
#include "vulkan_generated/kernels.h"

namespace pinna::vulkan {

struct AttentionTiling {
  const Shader<AttentionKernel>* shader = nullptr;
  int64_t head_size = 0;
  AttentionTile tile;
  MmaShape mma;
  int64_t threads = 0;
  // Whether the kernel scores relative positions as it goes, and so needs no earlier dispatch for them.
  bool reads_positions = false;

  AttentionKernel::Constants constants() const { return {head_size, tile.queries, tile.keys, mma.m, mma.n, mma.k}; }
};

AttentionTiling choose_attention_tiling(const Target& target, const Attention& op, Precision precision);

// A workgroup of cached_attention.comp takes up to `rows` query rows through one of the `chunks` chunks of the keys.
struct SplitKvTiling {
  int64_t rows = 0;
  int64_t keys_per_thread = 0;
  int64_t chunks = 0;
  int64_t threads = 0;

  CachedAttentionKernel::Constants constants() const {
    return {.rows = rows, .passes = keys_per_thread, .chunks = chunks};
  }
};

// Only the tiling's `rows` depends on the op's rows and their groups, and that changes the order of no sum. So `exact`
// gives the same bits however rows are batched.
SplitKvTiling choose_split_kv_tiling(const Target& target, const CachedAttention& op);

}  // namespace pinna::vulkan
