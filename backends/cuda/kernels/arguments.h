// What the host tells a kernel. Each kernel takes one of these structs by value.
#pragma once

#include <cstdint>

#include "compute/decode_rules.h"

namespace pinna::cuda {

inline constexpr int warp_size = 32;
inline constexpr int max_threads = 1024;  // in a block
inline constexpr int head_size = 64;
// A row of 16-bit weights is padded with zeros to a multiple of this, which is one step of the tensor-core kernels.
inline constexpr int depth_step = 64;
inline constexpr int scale_block = 32;  // neighbours that share an int8 scale

enum class Element : int32_t { f32, f16, bf16, int8 };

// Activation. A rough form is within 3e-4 x of its own, which serves where operands or results are 16 bits wide.
enum class Form : int32_t { none, erf, tanh, quick, ggml, rough_erf, rough_tanh, rough_quick, rough_ggml };

// Null `data` is an operand that was left out.
struct View {
  void* data;
  int64_t stride;  // elements
  Element type;
};

// An i32 tensor whose rows start with Records.
template <class Record>
struct Table {
  int32_t* data;
  int64_t stride;

  PINNA_HOST_DEVICE Record* operator[](int64_t row) const { return reinterpret_cast<Record*>(data + row * stride); }
};

// A row of int8 values is followed by an f16 scale and minimum for each of its blocks, and padded to 16 bytes.
struct WeightsView {
  View values;
  int32_t rows;
  int32_t cols;
};

// [layer][keys, values][head][slot][position][head_size], from some layer on. A plane is all the slots of one head.
struct CacheView {
  void* data;
  Element type;
  int32_t heads;
  int32_t slots;
  int32_t positions;

  PINNA_HOST_DEVICE int64_t index(int plane, KvSlot place) const {
    return ((int64_t{plane} * slots + place.slot) * positions + place.position) * head_size;
  }
};

struct NormView {
  View weight;
  View bias;
  float epsilon;
};

// ---- Products

// What becomes of a product's sums.
struct Epilogue {
  int32_t rows;
  int32_t cols;
  int32_t out_cols;  // the columns past these go to the cache
  int32_t residual_rows;
  Form form;
  View bias;
  View residual;
  View out;
  CacheView cache;
  Table<KvSlot> slot_mapping;
};

struct LinearArguments {
  static constexpr int general_threads = 256;
  static constexpr int general_tile = 64;

  View x;
  WeightsView weights;
  Epilogue epilogue;
};

struct FinishArguments {
  View sums;
  Epilogue epilogue;
};

struct ExpandArguments {
  WeightsView weights;
  View out;
};

// One warp holds a row that it normalises for a product.
inline constexpr int max_warp_norm_cols = 1280;

struct NarrowNormArguments {
  View x;
  NormView norm;
  View out;
  int32_t rows;
  int32_t cols;
};

struct FewRowsArguments {
  static constexpr int rows_per_block = 8;
  static constexpr int tile_cols = 16;
  static constexpr int chunk = scale_block;  // inputs that a warp takes with one load
  static constexpr int chunk_batch = 5;      // chunks that a warp takes without a branch
  static constexpr int block_norm_packs = 2;
  // The fewest without spills, which cost a microsecond. What is left over lets later kernels start.
  static constexpr int registers = 96;
  static constexpr int norm_registers = 112;
  static constexpr int one_row_registers = 72;
  static constexpr int max_warps = 16;
  static constexpr int row_padding = 64;  // bytes, which put neighbouring rows in different banks

  LinearArguments linear;
  NormView norm;
  int32_t depth;       // the weights' columns, padded
  int32_t chunks;      // that hold weights
  int32_t row_bytes;   // of the weights
  int32_t pitch;       // of their rows in shared memory
  int32_t block_cols;  // outputs that a block computes at a time
  int32_t tiles;       // of tile_cols, to cover them
  int32_t splits;      // warps that share a tile
};

// The driver's CUtensorMap.
struct alignas(128) TensorMap {
  uint64_t opaque[16];
};

inline constexpr int warpgroup_size = 128;
inline constexpr int warpgroup_rows = 64;

struct HopperLinearArguments {
  static constexpr int max_stages = 8;
  static constexpr int producer_warps = 2;

  TensorMap x;
  TensorMap weights;
  TensorMap residual;
  TensorMap out;
  Epilogue epilogue;
  int32_t steps;  // of depth_step
  int32_t stages;
  int32_t cluster_rows;  // 1 or 2 blocks, one below the other, which share their weights
  int32_t cluster_cols;  // 1 or 2 side by side, which share their x
  int32_t row_tiles;     // of a whole cluster
  int32_t col_tiles;
  bool settled;  // no kernel that may still be running writes the weights
};

// out[frame, tap * channels + channel] = x[frame * stride + tap - padding, channel], and zeros up to out_cols.
struct UnfoldArguments {
  View x;
  View out;
  int32_t channels;
  int32_t taps;
  int32_t stride;
  int32_t padding;
  int32_t frames;
  int32_t out_frames;
  int32_t out_cols;
};

// ---- Attention

struct AttentionArguments {
  static constexpr int general_threads = 256;
  static constexpr int general_queries = 32;  // in a block
  static constexpr int mma_queries = 128;     // in a block of as many threads
  static constexpr int max_size = 128;
  using GeneralTile = float[warp_size][max_size + 1];

  View q;
  View k;
  View v;
  View out;
  int32_t queries;
  int32_t keys;
  int32_t size;
  int32_t lead;  // query i sees the keys up to i + lead
  float scale;
};

struct HopperAttentionArguments {
  static constexpr int tile_keys = 128;
  static constexpr int stages = 4;
  static constexpr int max_warpgroups = 4;

  TensorMap k;
  TensorMap v;
  AttentionArguments shape;
};

struct CachedAttentionArguments {
  static constexpr int general_threads = 512;

  View q;
  CacheView cache;
  Table<KvSlot> slot_mapping;
  Table<int32_t> beam_indirection;
  View out;
  int32_t group;
  float scale;
};

struct SplitAttentionArguments {
  static constexpr int tile_rows = 16;
  static constexpr int chunk_keys = 32;
  static constexpr int chunk_bytes = 2 * chunk_keys * head_size * 2;
  static constexpr int max_parts = 8;                // warps in a block, and blocks for a head
  static constexpr int part_floats = head_size + 4;  // a row's weighted values, its maximum and its sum

  CachedAttentionArguments attention;
  float* parts;       // where blocks meet that are no cluster
  uint32_t* tickets;  // zeros, which count the blocks that have arrived
  bool settled;       // no kernel that may still be running writes the cache
};

struct ScoresArguments {
  CachedAttentionArguments attention;
  int32_t head;
  int32_t cols;
};

// ---- Decoding

struct EmbedArguments {
  Table<int32_t> tokens;
  Table<KvSlot> slot_mapping;
  WeightsView table;
  View positions;
  View out;
};

// A softmax's denominator is sum * exp(max).
struct LogSum {
  float max;
  float sum;
};

struct ProcessLogitsArguments {
  static constexpr int chunk_ids = 256;
  static constexpr int chunks_per_block = 4;
  static constexpr int merge_threads = 256;

  View logits;
  Table<DecodeRow> rows;
  RuleTables rules;
  Table<Candidate> candidates;
  LogSum* sums;    // [rows, chunks]
  uint64_t* keys;  // [rows, chunks, count]
  int32_t vocabulary;
  int32_t others;  // the ids below the rising range
  int32_t other_chunks;
  int32_t chunks;
  int32_t count;
};

struct ChooseArguments {
  static constexpr int beam_threads = 256;

  Table<Candidate> candidates;
  Table<DecodeRow> rows;
  RuleTables rules;
  Table<Choice> choices;
  Table<int32_t> beam_indirection;
  int32_t row_count;
  int32_t beams;
};

struct GatherLogprobsArguments {
  View logits;
  Table<int32_t> ids;
  View out;
  int32_t vocabulary;
  int32_t count;
};

// ---- Row ops

// A team of blockDim.x threads takes a row, or one segment of it.
struct RowShape {
  int64_t rows;
  int32_t cols;
  int32_t segments;
};

struct ElementwiseArguments {
  static constexpr int packs = 2;  // for each thread
  static constexpr int max_team = 256;

  RowShape shape;
  View x;
  View y;  // the addend, the bias or d_out
  View out;
  Form form;
};

// Of its row, a thread keeps so many packs in registers from the first pass to the second.
inline constexpr int kept_packs = 5;

struct LayerNormArguments {
  static constexpr int max_team = 768;

  RowShape shape;
  View x;
  View residual;
  NormView norm;
  View sum;
  View out;
  float* mean;
  float* inverse_deviation;
};

struct SoftmaxArguments {
  static constexpr int max_team = max_threads;

  RowShape shape;
  View x;
  View out;
  float scale;
};

}  // namespace pinna::cuda
