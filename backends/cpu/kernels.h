// The inner loops, which simd/ compiles once for each instruction set. Everything else is compiled once, and calls
// them through these tables a row or a strip of rows at a time.
#pragma once

#include <cstddef>
#include <cstdint>

#include "compute/ops.h"

namespace pinna::cpu {

inline constexpr int64_t cache_line = 64;

// What a step reads from memory is dealt out, line by line, to a few streams: a core's prefetcher gets up to half as
// much again from four as from one. The gap between them keeps them out of each other's cache sets.
inline constexpr int memory_streams = 4;
inline constexpr int64_t stream_gap_bytes = 17 * cache_line;

// Neighbouring numbers of any float type. With null `data`, an operand that was left out.
struct Values {
  void* data = nullptr;
  DType type = DType::f32;
  bool past_caches = false;  // an output too large to stay in them, whose old contents then need not be fetched
};

// ---- Products

// Both operands of a product are encoded in 32-bit words that hold 1, 2 or 4 neighbours along the summed dimension,
// the depth. Each block of `block_depth` values has a scale of its own.
using Word = uint32_t;
inline constexpr int64_t block_depth = 256;
// After each block of a left operand: its scale, and what the format needs besides. It keeps rows on cache lines.
inline constexpr int64_t trailer_words = 16;

// A right operand from some column on. A panel has a line for each word of the depth, with a word for each of its
// columns. Each stream holds its share of the lines of one panel after another.
struct Panels {
  Word* lines;
  int64_t stream_words;  // from one stream to the next
  Word* scales;          // [panel][block][column]
};

// out = left right^T in one number format.
//  - The left operand lies in strips of `strip_rows` rows: [block][row][a whole block's words, trailer].
//  - The right operand lies in panels of `panel_columns` of its rows, each of which becomes a column of the result.
// A depth is a multiple of `depth_step`, to which rows are padded with zeros.
struct ProductKernels {
  int64_t values_per_word;
  int64_t depth_step;
  int64_t strip_rows;
  int64_t panel_columns;
  int64_t streams;
  // `row` and `column` point to the first word of their place in a strip or a panel.
  void (*encode_left)(const float* values, int64_t depth, Word* row);
  void (*encode_right)(const float* values, int64_t depth, Panels column);
  // encode_left of exp(score - the highest score); returns the sum of those terms. Scores are padded with minus
  // infinity. Null in an 8-bit format.
  float (*encode_exponentials)(const float* scores, int64_t depth, Word* row);
  void (*decode_right)(Panels column, int64_t depth, float* values);
  // One strip by neighbouring panels. `out` has room for a whole strip, however few its `rows`.
  void (*multiply)(const Word* strip, int64_t rows, Panels panels, int64_t panel_count, int64_t depth, float* out,
                   int64_t out_stride);
};

// The rows of a HostMatrix of int8.
struct QuantisedRows {
  const int8_t* values;
  const uint16_t* scales;
  const uint16_t* minimums;  // or null
  int64_t depth;
};

// ---- Rows

struct NormParameters {
  Values weight;
  Values bias;
  float epsilon;
};

struct NormStatistics {
  float mean;
  float inverse_deviation;
};

// Caches keep keys and values in squares of this side.
inline constexpr int64_t square_side = KvCacheShape::head_size;

enum class CacheElement { f32, f16, int8 };

// out[row] += weights[row] lines, for `count` lines of `square_side` elements.
struct WeightedLines {
  const void* lines[memory_streams];  // the first few; each is followed by the next of its stream
  CacheElement element;
  int64_t count;
  const float* weights;
  int64_t weights_stride;
  int64_t rows;
  float* out;  // dense
};

// An output may be the same memory as an input of its type.
struct RowKernels {
  // out = factor x
  void (*scale)(Values x, float factor, Values out, int64_t count);
  // out = activation(x + bias) + residual
  void (*activate)(Values x, Values bias, Activation activation, Values residual, Values out, int64_t count);
  void (*geglu)(Values gate, Values up, Activation form, Values out, int64_t count);
  void (*geglu_backward)(Values gate, Values up, Values d_out, Activation form, Values d_gate, Values d_up,
                         int64_t count);
  // As LayerNorm. `scratch` holds `count` floats, and may be `out`.
  NormStatistics (*normalise)(Values x, Values residual, const NormParameters& norm, Values sum, Values out,
                              float* scratch, int64_t count);

  // NaN if there is one; minus infinity if there are no values.
  float (*maximum)(Values x, int64_t count);
  // The sum of exp(factor (x - top)), whose terms also go to `out` unless that is null.
  float (*exponentiate)(Values x, float factor, float top, float* out, int64_t count);

  // Sets the logits whose bits are set in `mask` to minus infinity.
  void (*ban)(float* logits, const uint32_t* mask, int64_t count);
  // The first index from `first` on whose value is at least `threshold`, or `count`.
  int64_t (*find_at_least)(const float* values, int64_t first, int64_t count, float threshold);

  // Rounds `square_side` values to int8, and returns their scale.
  float (*quantise_head)(const float* values, int8_t* out);
  void (*add_weighted_lines)(const WeightedLines& sum);

  void (*dequantise)(const QuantisedRows& matrix, int64_t row, float* out);
  // out = left matrix^T in f32, for `columns` rows of the matrix from `first` on. `left` is dense.
  void (*multiply_quantised)(const float* left, int64_t rows, const QuantisedRows& matrix, int64_t first,
                             int64_t columns, float* out, int64_t out_stride);
};

}  // namespace pinna::cpu
