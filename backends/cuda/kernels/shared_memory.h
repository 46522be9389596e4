// How the kernels divide their dynamic shared memory. The host sizes each launch from the same definition that the
// kernel takes its addresses from: `Address` is char* in a kernel, and a byte offset that starts at 0 on the host.
#pragma once

#include "backends/cuda/kernels/arguments.h"

namespace pinna::cuda {

inline constexpr int mbarrier_bytes = 8;

// A pipeline stage of a tensor-core GEMM holds one K tile of x, followed by one K tile of the weights.
PINNA_HOST_DEVICE constexpr int gemm_stage_bytes(int tile_rows, int tile_cols) {
  return (tile_rows + tile_cols) * tile_row_bytes;
}

// gemm_hopper.cu keeps its pipeline stages, then each consumer warp's output tile, then the mbarriers.
struct HopperGemmMemory {
  // Each consumer warp has one mbarrier for its residual, and each stage has two.
  static constexpr int barrier_bytes = 256;
  static_assert((HopperGemmArguments::max_warpgroups * warpgroup_warps + 2 * HopperGemmArguments::max_stages) *
                    mbarrier_bytes <=
                barrier_bytes);

  PINNA_HOST_DEVICE static constexpr int stage_offset(int stage, int stage_bytes) { return stage * stage_bytes; }

  // Returns a consumer warp's output tile, whose staged rows are `row_bytes` long. The mbarriers start where the output
  // tile of one more warp would.
  template <class Address>
  PINNA_HOST_DEVICE static Address output(Address start, int stages, int stage_bytes, int warp, int row_bytes) {
    return start + stage_offset(stages, stage_bytes) + warp * (mma_m * row_bytes);
  }

  PINNA_HOST_DEVICE static int total_bytes(int stages, int stage_bytes, int consumer_warps, int row_bytes) {
    return output(0, stages, stage_bytes, consumer_warps, row_bytes) + barrier_bytes;
  }
};

// An output tile with longer rows would leave too little room for the pipeline. It passes through shared memory in two
// halves, and TMA adds those to the residual in global memory, which must therefore be the output itself.
PINNA_HOST_DEVICE constexpr bool is_stored_in_halves(int output_row_bytes) { return output_row_bytes > 512; }

PINNA_HOST_DEVICE constexpr int staged_row_bytes(int output_row_bytes) {
  return is_stored_in_halves(output_row_bytes) ? output_row_bytes / 2 : output_row_bytes;
}

// TMA stores an output tile in 128-byte swizzled boxes if its rows divide into them, and otherwise as one plain box.
PINNA_HOST_DEVICE constexpr int output_box_row_bytes(int output_row_bytes) {
  return output_row_bytes % tile_row_bytes == 0 ? tile_row_bytes : output_row_bytes;
}

// Returns the bytes between the normalised f16 rows of x that gemv.cu keeps in shared memory.
PINNA_HOST_DEVICE constexpr int gemv_normed_pitch(int padded_k) {
  return padded_k * sizeof(uint16_t) + GemvArguments::row_padding;
}

// Returns the floats that gemv.cu keeps for one output's split-K partial sums. An odd count avoids bank conflicts.
PINNA_HOST_DEVICE constexpr int gemv_partials_pitch(int splits) { return splits | 1; }

// gemv.cu keeps its weight rows, then the normalised rows of x if it has a norm, then a scratch area. The scratch area
// serves the norm first and the split-K partial sums afterwards.
template <class Address>
struct GemvMemory {
  Address start;
  int block_cols;
  int weights_pitch;
  int rows;
  int padded_k;
  bool has_norm;

  PINNA_HOST_DEVICE Address normed() const { return start + block_cols * weights_pitch; }
  PINNA_HOST_DEVICE Address scratch() const { return normed() + (has_norm ? rows * gemv_normed_pitch(padded_k) : 0); }

  PINNA_HOST_DEVICE Address end() const {
    // Tiles times splits is at most max_warps, and gemv_partials_pitch adds at most one float for each tile.
    const int partials = (GemvArguments::max_warps + GemvArguments::max_tiles) * rows * GemvArguments::tile_cols;
    // The norm of several rows stages its weight and bias here. The norm of one row holds them in registers.
    const int norm_parameters = has_norm && rows > 1 ? 2 * padded_k : 0;
    return scratch() + (partials > norm_parameters ? partials : norm_parameters) * int{sizeof(float)};
  }
};

// attention.cu keeps 32 rows each of Q, K and V. The extra column puts neighbouring rows in different banks.
using AttentionTile = float[warp_size][GeneralAttentionArguments::max_head_size + 1];
using AttentionTiles = AttentionTile[3];

// attention_general.cu gives each split of the keys a region of its own, which it counts in tiles of 16 rows of a head.
// The region holds two stages of keys and values, and then a ring of position tiles. In the end it carries the split's
// partial results to the first split.
struct GeneralAttentionMemory {
  static constexpr int key_tiles = GeneralAttentionArguments::tile_keys / mma_m;
  static constexpr int stage_tiles = 2 * key_tiles;

  int padded_head_size;
  int warps;  // in one split
  bool has_positions;

  PINNA_HOST_DEVICE int tile_bytes() const { return mma_m * padded_head_size * int{sizeof(uint16_t)}; }
  // The ring holds the distances from the block's queries to the keys of both stages.
  PINNA_HOST_DEVICE int ring_tiles() const { return has_positions ? warps + 2 * key_tiles : 0; }
  // A lane's partial result is its accumulators, and a maximum and a sum for each of its two rows.
  PINNA_HOST_DEVICE int partial_bytes() const { return warp_size * (padded_head_size / 2 + 4) * int{sizeof(float)}; }

  PINNA_HOST_DEVICE int split_bytes() const {
    const int tiles = (2 * stage_tiles + ring_tiles()) * tile_bytes();
    return tiles > warps * partial_bytes() ? tiles : warps * partial_bytes();
  }
};

// attention_hopper.cu keeps a ring of K and V tiles. The host, which lacks the Mbarrier class, passes uint64_t for it.
template <class Mbarrier>
struct HopperAttentionMemory {
  static constexpr int stages = HopperAttentionArguments::stages;
  static constexpr int half_tile_bytes = HopperAttentionArguments::tile_keys / 2 * tile_row_bytes;
  static_assert(sizeof(Mbarrier) == mbarrier_bytes);

  char keys[2 * stages][half_tile_bytes];
  char values[2 * stages][half_tile_bytes];
  Mbarrier full[stages];
  Mbarrier empty[stages];
};

// A ShiftBuffer holds a warp's products with two tiles of positions.
inline constexpr int shift_buffer_bytes = 2 * RelativeAttentionArguments::tile_rows * mma_m * sizeof(float);

// attention_relative.cu keeps a ring of tiles for each of its operands, and each warp's ShiftBuffer. A tile is stored
// as swizzled parts of 64 columns.
template <class Mbarrier>
struct RelativeAttentionMemory {
  using Arguments = RelativeAttentionArguments;
  using Tile = char[Arguments::head_size / tile_k][Arguments::tile_rows * tile_row_bytes];
  static constexpr int kv_slots = 3;
  // The second warpgroup of a block is one tile of positions behind the first.
  static constexpr int position_slots = kv_slots + Arguments::max_warpgroups - 1;
  static constexpr int slots = 2 * kv_slots + position_slots;

  Tile tiles[slots];
  char position_scores[Arguments::max_warpgroups * warpgroup_warps][shift_buffer_bytes];
  // Where a cluster splits the keys, the second block sends its softmax totals here, and its accumulators to the part
  // of `position_scores` that a second warpgroup would have.
  float received_totals[warpgroup_size][4];
  Mbarrier full[slots];
  Mbarrier empty[slots];
  Mbarrier received;
};

// cached_attention_mma.cu keeps one KV chunk for each warp. In a cluster, these are followed by an mbarrier and by the
// partial results that the first block receives from all the blocks.
template <class Address>
struct SplitKvMemory {
  static constexpr int chunk_bytes = 2 * SplitKvArguments::chunk_keys * tile_row_bytes;

  Address start;
  unsigned warps;

  PINNA_HOST_DEVICE Address chunk(int warp) const { return start + warp * chunk_bytes; }
  PINNA_HOST_DEVICE Address chunks_end() const { return start + warps * chunk_bytes; }
  PINNA_HOST_DEVICE Address cluster_barrier() const { return chunks_end(); }
  PINNA_HOST_DEVICE Address cluster_partials() const { return cluster_barrier() + mbarrier_bytes; }
};

// Returns the bytes that one thread of layer_norm.cu needs to stash one batch of a long row as f32.
PINNA_HOST_DEVICE constexpr int stash_bytes_per_thread(int pack_size) {
  return kept_packs * pack_size * int{sizeof(float)};
}

}  // namespace pinna::cuda
