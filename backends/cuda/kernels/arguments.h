// The arguments of each kernel, and the constants that the host and the kernels share. A kernel takes one of these
// structs by value. A GEMM computes x (M rows by K) times the transposed weights (N rows by K); "rows" and "cols" are
// the M and N of its output.
#pragma once

#include <cstdint>

#include "compute/decode_rules.h"
#include "compute/kv_head_size.h"

namespace pinna::cuda {

inline constexpr int warp_size = 32;
inline constexpr int max_threads = 1024;  // the most threads in a block
inline constexpr int head_size = PINNA_KV_HEAD_SIZE;
// The tensor-core GEMMs advance along K by this many values. Rows of f16 operands are zero-padded to a multiple of it.
inline constexpr int tile_k = 64;
// A row of a shared-memory tile holds 64 f16 values, which are one K tile or one attention head.
inline constexpr int tile_row_bytes = 128;
static_assert(tile_row_bytes == 2 * tile_k && tile_row_bytes == 2 * head_size);
// One mma.sync instruction, or one warp's part of a wgmma instruction, computes this many output rows.
inline constexpr int mma_m = 16;
// This many consecutive int8 weights form a quantisation block, which has one scale and one minimum.
inline constexpr int quant_block_size = 32;

enum class Element : int32_t { f32, f16, bf16, int8 };

// An approximate activation uses the hardware's tanh and is within 3e-4 |x| of the exact one, which is enough where
// operands or results are 16 bits wide.
enum class KernelActivation : int32_t {
  none,
  gelu_erf,
  gelu_tanh,
  gelu_quick,
  gelu_ggml,
  relu,
  silu,
  sigmoid,
  tanh,
  approximate_gelu_erf,
  approximate_gelu_tanh,
  approximate_gelu_quick,
  approximate_gelu_ggml,
  approximate_silu
};

// Returns whether the tensor-core GEMMs apply the activation themselves. Each one adds to the code of every such
// kernel.
constexpr bool is_fragment_activation(KernelActivation kind) {
  return kind == KernelActivation::none || kind == KernelActivation::approximate_gelu_erf ||
         kind == KernelActivation::approximate_silu || kind == KernelActivation::relu;
}

// Divides numbers below 2^31 by a multiplication and a shift, as Granlund and Montgomery describe.
struct Divisor {
  int32_t value;
  uint32_t multiplier;
  int32_t shift;
};

// A row-major matrix in device memory. `data` is null for an optional operand that was left out.
struct View {
  void* data;
  int64_t stride;  // the elements from one row to the next
  Element type;
};

// An i32 tensor in which each row starts with one or more values of type Record.
template <class Record>
struct Table {
  int32_t* data;
  int64_t stride;

  PINNA_HOST_DEVICE Record* operator[](int64_t row) const { return reinterpret_cast<Record*>(data + row * stride); }
};

// An optional count of frames for each sequence, such as its length.
struct FrameCounts {
  Table<int32_t> counts;
  // True if no earlier kernel of the graph writes the counts, so that they may be read before pdl_wait().
  bool are_constant;
};

// A weight matrix with a row for each output column. In int8, a row's values are followed by an f16 scale and minimum
// for each quantisation block, and the row is padded to a multiple of 16 bytes.
struct WeightsView {
  View values;
  int32_t rows;
  int32_t cols;
};

// A KV cache from some layer on, laid out as [layer][K or V][head][slot][position][head_size]. A plane is one head's
// keys, or its values, for all slots and positions.
struct KvCacheView {
  void* data;
  Element type;
  int32_t heads;
  int32_t slots;
  int32_t positions;

  PINNA_HOST_DEVICE int64_t index(int plane, KvSlot location) const {
    return ((int64_t{plane} * slots + location.slot) * positions + location.position) * head_size;
  }
};

struct NormView {
  View weight;
  View bias;
  float epsilon;
};

// ---- GEMM and GEMV

// Describes what a GEMM does with its accumulators: out = activation(accumulator + bias) + residual.
struct Epilogue {
  int32_t rows;
  int32_t cols;
  int32_t out_cols;  // Columns from this one on are written to the KV cache instead of `out`.
  // A residual with fewer rows than the output repeats.
  int32_t residual_rows;
  KernelActivation activation;
  View bias;
  View residual;
  View out;
  KvCacheView cache;
  Table<KvSlot> slot_mapping;
  // In an int8 GEMM, an accumulator is first multiplied by the scale of its row and by that of its column. The columns'
  // scales are padded as the output is.
  const float* row_scales;
  const float* col_scales;
};

// With split-K, the output has the weights' rows as its columns once for each split. A tile then lies within one split.
struct SplitK {
  Divisor cols;     // the output columns of one split
  int32_t k_tiles;  // the K of one split, divided by tile_k
};

// An int8 GEMM moves its operands as if each pair of values were one f16, so their views and K count such pairs.
struct GemmArguments {
  static constexpr int f32_threads = 256;
  static constexpr int f32_tile = 64;

  View x;
  WeightsView weights;
  Epilogue epilogue;
  SplitK split;  // only for the tensor-core GEMMs
};

// The output tile of a block and of each of its warps in gemm_mma.cu, and the depth of its pipeline. Each kernel is
// compiled for one of the shapes below.
struct MmaTile {
  int rows;
  int cols;
  int warp_rows;
  int warp_cols;
  int stages;

  PINNA_HOST_DEVICE constexpr int threads() const { return rows / warp_rows * (cols / warp_cols) * warp_size; }
};

inline constexpr MmaTile small_mma_tile{.rows = 64, .cols = 64, .warp_rows = 32, .warp_cols = 32, .stages = 4};
inline constexpr MmaTile large_mma_tile{.rows = 128, .cols = 128, .warp_rows = 64, .warp_cols = 64, .stages = 3};
inline constexpr MmaTile narrow_mma_tile{.rows = 128, .cols = 96, .warp_rows = 64, .warp_cols = 48, .stages = 3};
// Turing has shared memory for only two stages, and its copies occupy registers, so each warp takes half as much.
inline constexpr MmaTile large_turing_tile{.rows = 128, .cols = 128, .warp_rows = 64, .warp_cols = 32, .stages = 2};

struct EpilogueArguments {
  View accumulators;
  Epilogue epilogue;
};

struct DequantiseArguments {
  WeightsView weights;
  View out;
};

// The norm before a GEMM holds a whole row in one warp's registers, which limits the row to this many columns.
inline constexpr int max_warp_norm_cols = 1280;

struct InputNormArguments {
  View x;
  NormView norm;
  View out;
  int32_t rows;
  int32_t cols;
};

struct ResidualNormArguments {
  static constexpr int cols_per_thread = 4;
  static constexpr int max_block_threads = 320;
  static constexpr int max_cols = max_block_threads * cols_per_thread;

  View x;
  View partials;
  View bias;
  NormView x_norm;
  NormView out_norm;
  View out;
  int32_t cols;
};

// A block rotates one row of x, after its norm if it has one, and quantises it to int8 with one scale.
struct QuantiseArguments {
  static constexpr int values_per_thread = 16;
  static constexpr int rotation_block = 128;
  static constexpr int max_block_threads = 512;

  View x;
  NormView norm;
  int32_t cols;         // a multiple of 4
  int32_t padded_cols;  // a multiple of rotation_block, which is also the stride of `out`
  int8_t* out;
  float* scales;
};

struct GemvArguments {
  static constexpr int rows_per_block = 8;
  static constexpr int tile_cols = 16;
  static constexpr int max_tiles = 3;  // the most tiles of `tile_cols` outputs in a block
  // A warp consumes this many values of K with one 16-byte load in each lane.
  static constexpr int k_chunk = quant_block_size;
  // The main loop is unrolled over this many K chunks without a branch.
  static constexpr int chunk_batch = 5;
  // In the norm of a single row, each thread holds this many float4 values.
  static constexpr int block_norm_packs = 2;
  // Each kernel is capped at the fewest registers with which it does not spill, as a spill costs about a microsecond.
  // The registers that are left on the SM let the next kernel start early.
  static constexpr int registers = 96;
  static constexpr int norm_registers = 112;
  static constexpr int one_row_registers = 72;
  static constexpr int max_warps = 16;
  // Rows in shared memory are padded by this many bytes, which puts neighbouring rows in different banks.
  static constexpr int row_padding = 64;

  GemmArguments gemm;
  NormView norm;
  int32_t padded_k;       // K, rounded up to tile_k
  int32_t k_chunks;       // K, counted in chunks of k_chunk values
  int32_t row_bytes;      // the bytes from one weight row to the next in global memory
  int32_t weights_pitch;  // the bytes from one weight row to the next in shared memory
  int32_t block_cols;     // the output columns that a block computes at a time
  int32_t tiles;          // block_cols / tile_cols, rounded up
  int32_t splits;         // the split-K factor: how many warps share a tile
};

// A TMA descriptor. It has the size and alignment of the driver's CUtensorMap.
struct alignas(128) TensorMap {
  uint64_t opaque[16];
};

inline constexpr int warpgroup_size = 128;
inline constexpr int warpgroup_warps = warpgroup_size / warp_size;
inline constexpr int warpgroup_rows = warpgroup_warps * mma_m;

// Calls X(output type, tile columns) for each kernel of gemm_hopper.cu. The host chooses among the same list. With
// these widths, the GEMMs of Whisper's encoders and of a batch of Parakeet's fill an H100 in whole waves. A width is a
// multiple of 16.
// clang-format off
#define PINNA_HOPPER_GEMM_TILES(X)                                                  \
  X(f32, 48) X(f32, 64) X(f32, 80) X(f32, 128) X(f32, 208)                          \
  X(f16, 64) X(f16, 128) X(f16, 144) X(f16, 176) X(f16, 192) X(f16, 208) X(f16, 240)
// clang-format on

struct HopperGemmArguments {
  static constexpr int max_stages = 8;
  static constexpr int max_warpgroups = 2;
  static constexpr int producer_warps = 2;

  TensorMap x;
  TensorMap weights;
  TensorMap residual;
  TensorMap out;
  Epilogue epilogue;
  SplitK split;
  int32_t stages;
  // A cluster is 1 or 2 blocks high. Blocks above one another share their weights by TMA multicast.
  int32_t cluster_rows;
  // A cluster is 1 or 2 blocks wide. Blocks side by side share their x by TMA multicast.
  int32_t cluster_cols;
  int32_t row_tiles;  // The output is row_tiles by col_tiles cluster-sized tiles.
  int32_t col_tiles;
  // True if no earlier kernel of the graph writes the weights, so that they may be loaded before pdl_wait().
  bool weights_are_constant;
  // True if the weights are soon done with, so that L2 should evict them before anything else.
  bool streams_weights;
};

// ---- Attention

struct AttentionArguments {
  static constexpr int mma_queries = 128;  // the queries, and the threads, in a block of attention_mma.cu

  View q;
  View k;
  View v;
  View out;
  int32_t queries;
  int32_t keys;
  int32_t head_size;
  // Query i attends to the keys up to i + causal_offset. Without a causal mask, the offset is the number of keys.
  int32_t causal_offset;
  float scale;
  FrameCounts lengths;
};

// The arguments of attention.cu and attention_general.cu, which have every option of the Attention op.
struct GeneralAttentionArguments {
  static constexpr int max_head_size = 128;
  static constexpr int f32_threads = 256;
  static constexpr int f32_queries = 32;  // the queries in a block of attention.cu
  // The remaining constants are those of attention_general.cu.
  static constexpr int tile_keys = 32;
  static constexpr int max_split_warps = 4;
  static constexpr int max_splits = 4;
  static constexpr int max_warps = 8;

  AttentionArguments shape;
  FrameCounts first_keys;
  View bias;
  int32_t bias_head_rows;  // the rows from one head's bias to the next, which is 0 if they share it
  View positions;
  const float* position_bias;
  int32_t window_before;
  int32_t window_after;
  int32_t window_chunk;  // 0 without a window
};

struct HopperAttentionArguments {
  static constexpr int tile_keys = 128;
  static constexpr int stages = 4;
  static constexpr int max_warpgroups = 4;

  TensorMap k;
  TensorMap v;
  AttentionArguments shape;
};

struct RelativeAttentionArguments {
  static constexpr int head_size = 128;
  static constexpr int tile_rows = 64;  // the keys, values or positions that one step takes
  static constexpr int max_warpgroups = 2;

  TensorMap k;
  TensorMap v;
  TensorMap positions;
  TensorMap out;
  AttentionArguments shape;
  const float* position_bias;
  int32_t splits;  // 2 if the two blocks of a cluster split the keys, which needs blocks of one warpgroup
};

struct CachedAttentionArguments {
  static constexpr int f32_threads = 512;

  View q;
  KvCacheView cache;
  Table<KvSlot> slot_mapping;
  Table<int32_t> beam_indirection;
  View out;
  int32_t group;
  float scale;
};

struct SplitKvArguments {
  static constexpr int tile_rows = 16;
  static constexpr int chunk_keys = 32;
  // One merge takes at most this many partial results, which limits both the warps in a block and the splits of a head.
  static constexpr int max_partials = 8;
  // A row's partial result is its weighted sum of values, its softmax maximum and sum, and padding to 16 bytes.
  static constexpr int partial_floats = head_size + 4;

  CachedAttentionArguments attention;
  // Before Hopper there are no clusters, and the blocks of a head exchange their partial results through this buffer.
  float* partials;
  // Each head of each row tile has a counter of the blocks that have written their partial result. It starts at zero.
  uint32_t* arrival_counters;
  // True if no earlier kernel of the graph writes the KV cache, so that it may be loaded before pdl_wait().
  bool cache_is_constant;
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

// A softmax's denominator, kept as sum * exp(max) so that it cannot overflow.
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
  LogSum* sums;         // each vocabulary chunk's softmax denominator, as [rows, chunks]
  uint64_t* sort_keys;  // each vocabulary chunk's best tokens, as [rows, chunks, top_k]
  int32_t vocabulary;
  int32_t text_ids;  // the number of ids below the first timestamp token
  int32_t text_chunks;
  int32_t chunks;  // the text chunks and the timestamp chunks that follow them
  int32_t top_k;
};

struct AppendTokenArguments {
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

// A team is the blockDim.x threads that work on one row. An elementwise op may cut a row into several segments, each
// with its own team.
struct RowShape {
  int64_t rows;
  int32_t cols;
  int32_t segments;
};

struct ElementwiseArguments {
  static constexpr int packs = 2;  // the packs that each thread processes
  static constexpr int max_team = 256;

  RowShape shape;
  View x;
  View y;  // an addend, a factor, or d_out of GluBackward
  // Each row of y serves this many consecutive rows of x.
  Divisor y_repeats;
  View bias;  // what multiply_add adds to the product
  float scale;
  View out;
  KernelActivation activation;
};

// In a two-pass row op, each thread keeps this many packs of its row in registers between the passes.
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
