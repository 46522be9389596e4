// The interface to the SIMD kernels, which simd/ compiles once for each instruction set. The rest of the back end is
// compiled once, and calls the kernels through the function tables declared here.
#pragma once

#include <cstddef>
#include <cstdint>

#include "compute/ops.h"

namespace pinna::cpu {

inline constexpr int64_t cache_line = 64;  // bytes

// Weights and KV caches are interleaved, k-row by k-row, over this many separate address ranges, called streams. A
// core's hardware prefetcher reaches a higher bandwidth when it follows four sequential streams than when it follows
// one.
inline constexpr int memory_streams = 4;
// Streams are separated by an odd number of cache lines, so that they do not compete for the same cache sets.
inline constexpr int64_t stream_gap_bytes = 17 * cache_line;

// A pointer to consecutive f32, f16 or bf16 numbers. `data` is null for an optional operand that is absent.
struct FloatPointer {
  void* data = nullptr;
  DType type = DType::f32;
  bool non_temporal = false;  // Stores bypass the CPU caches, which suits an output too large to stay in them.
};

// ---- GEMM: C[M, N] = A[M, K] B[N, K]^T, where A is activations and B is usually weights.

// Both operands are packed into 32-bit lanes. One lane holds one f32, two 16-bit or four 8-bit values along K, which is
// the unit that dot-product instructions such as vpdpbusd consume.
using PackedLane = uint32_t;

// K is cut into blocks of this many values. Each row of A and of B has one quantisation scale for each K block.
inline constexpr int64_t k_block = 256;

// In packed A, each row of a K block is followed by a footer of this many lanes. The footer's first lane is the scale,
// and some int8 formats keep the accumulators' initial values after it. Its size keeps rows aligned to cache lines.
inline constexpr int64_t footer_lanes = 16;

// A position in packed B. Packed B is a sequence of micro-panels, each covering NR columns of C. A micro-panel is a
// sequence of k-rows, and a k-row is one packed lane for each of the NR columns. K-row i is in stream i % streams.
struct PackedB {
  PackedLane* k_rows;     // Points into the first stream.
  int64_t stream_stride;  // The distance from one stream to the next, in packed lanes.
  PackedLane* scales;     // The bits of f32 scales, indexed [micro-panel][K block][column].
};

// The packing routines and the microkernel of one number format, in the manner of BLIS. Packed A is a sequence of
// micro-panels of MR rows, each indexed [K block][row][lanes of a full K block, then the footer].
// Every `k` argument is a multiple of `k_multiple`; the caller pads its rows with zeros.
struct GemmKernels {
  int64_t values_per_lane;
  int64_t k_multiple;
  int64_t mr;       // The microkernel computes this many rows of C at a time.
  int64_t nr;       // The microkernel computes this many columns of C at a time.
  int64_t streams;  // Packed B is interleaved over this many streams.

  // Quantises and packs one row of A. `row` points to that row's first lane in its micro-panel.
  void (*pack_a)(const float* values, int64_t k, PackedLane* row);
  // Quantises and packs one row of B, which produces one column of C. `column` points to that column's first lane.
  void (*pack_b)(const float* values, int64_t k, PackedB column);
  // Packs softmax's numerators, exp(score - max(scores)), as one row of A, and returns their sum. The caller pads the
  // scores with minus infinity. The 8-bit formats leave this function null.
  float (*pack_a_softmax)(const float* scores, int64_t k, PackedLane* row);
  // Reverses pack_b, apart from its rounding.
  void (*unpack_b)(PackedB column, int64_t k, float* values);
  // Multiplies the first `rows` rows of one micro-panel of A by `b_panels` consecutive micro-panels of B, and
  // overwrites `c`. The microkernel may write all MR rows of `c`, whatever `rows` is.
  void (*microkernel)(const PackedLane* a, int64_t rows, PackedB b, int64_t b_panels, int64_t k, float* c,
                      int64_t c_stride);
};

// ---- GEMV: a few f32 rows multiply a matrix that is not packed, and that is widened to f32 in registers.

// A view of row-major int8 weights in HostMatrix's format, with an f16 scale for each `quantised_block` values.
struct QuantisedMatrix {
  const int8_t* values;
  const uint16_t* scales;
  const uint16_t* minimums;  // Null if the format has no minimums.
  int64_t k;                 // The number of values in a row.
};

inline constexpr int64_t kv_head_size = KvCacheShape::head_size;
// The KV cache is stored in chunks of this many positions. A chunk is square, so that a chunk of transposed keys and a
// chunk of values have the same shape and one GEMV kernel serves both.
inline constexpr int64_t kv_chunk = kv_head_size;

enum class KvType { f32, f16, int8 };

// The arguments of C[rows, kv_chunk] += A[rows, k] B[k, kv_chunk], where B is `k` consecutive k-rows of a KV cache.
struct KvGemv {
  const void* b_streams[memory_streams];  // B's first k-row in each stream, in order; the later ones follow these.
  KvType b_type;
  int64_t k;
  const float* a;
  int64_t a_stride;
  int64_t rows;
  float* c;  // Rows are `kv_chunk` floats apart.
};

// ---- Kernels that process one row at a time

struct NormParameters {
  FloatPointer weight;
  FloatPointer bias;
  float epsilon;
};

struct NormStatistics {
  float mean;
  float inverse_deviation;
};

// The taps of one convolution window that lie inside the input: a rectangle of `frames` by `positions`, which may be
// empty. Strides count elements.
struct ConvWindow {
  FloatPointer x;  // Points to the channels of the rectangle's first tap.
  int64_t frames;
  int64_t frame_stride;
  int64_t positions;
  int64_t position_stride;
  int64_t first_tap;       // The number of the rectangle's first tap in the whole window.
  int64_t taps_per_frame;  // The whole window has this many taps along frequency.
};

// The kernels that do not depend on a GEMM's number format. `count` is the number of elements in the row. An output may
// alias an input of the same type.
struct RowKernels {
  // Computes out = factor * x. With a factor of 1 this is a copy or a type conversion.
  void (*scale)(FloatPointer x, float factor, FloatPointer out, int64_t count);
  // Computes out = activation(x + bias) + residual. The bias and the residual are optional.
  void (*activate)(FloatPointer x, FloatPointer bias, Activation activation, FloatPointer residual, FloatPointer out,
                   int64_t count);
  // Computes out = x * y * factor.
  void (*multiply)(FloatPointer x, FloatPointer y, float factor, FloatPointer out, int64_t count);
  // Computes out = (x - mean) * weight.
  void (*centre_and_scale)(FloatPointer x, const float* mean, const float* weight, float* out, int64_t count);
  // These two compute one row of the ops Glu and GluBackward.
  void (*glu)(FloatPointer gate, FloatPointer up, Activation activation, FloatPointer out, int64_t count);
  void (*glu_backward)(FloatPointer gate, FloatPointer up, FloatPointer d_out, Activation activation,
                       FloatPointer d_gate, FloatPointer d_up, int64_t count);
  // Computes one row of the op LayerNorm. `scratch` has room for `count` floats, and may alias `out`.
  NormStatistics (*layer_norm)(FloatPointer x, FloatPointer residual, const NormParameters& norm, FloatPointer sum,
                               FloatPointer out, float* scratch, int64_t count);

  // Copies the channels of each tap to their place in a row of the im2col matrix.
  void (*copy_window)(const ConvWindow& window, float* row, int64_t channels);
  // Computes the sum over the taps of x * weights[tap], where the weights are [taps, channels].
  void (*convolve_depthwise)(const ConvWindow& window, const float* weights, float* out, int64_t channels);
  // Computes each column's mean over one or more rows, `stride` elements apart, and its sum of squared deviations.
  void (*column_moments)(FloatPointer x, int64_t rows, int64_t stride, float* mean, float* squares, int64_t count);

  // Returns the largest element: NaN if any element is NaN, and minus infinity for an empty row.
  float (*maximum)(FloatPointer x, int64_t count);
  // Returns the sum of exp(factor * (x - max)), and also writes each term to `out` unless `out` is null.
  float (*sum_exp)(FloatPointer x, float factor, float max, float* out, int64_t count);
  // Computes out = factor * (x - max) - log_sum.
  void (*log_softmax)(FloatPointer x, float factor, float max, float log_sum, FloatPointer out, int64_t count);

  // Sets each logit whose bit is set in the suppression mask to minus infinity.
  void (*suppress)(float* logits, const uint32_t* mask, int64_t count);
  // Returns the first index from `first` on whose value is at least `threshold`, or `count` if there is none.
  int64_t (*find_at_least)(const float* values, int64_t first, int64_t count, float threshold);

  // Quantises one key or value vector (`kv_head_size` floats) to symmetric int8, and returns its scale.
  float (*quantise_head)(const float* values, int8_t* out);
  void (*gemv_kv_cache)(const KvGemv& gemv);

  void (*dequantise_row)(const QuantisedMatrix& matrix, int64_t row, float* out);
  // Computes `columns` columns of C = A B^T in f32, starting with row `first_column` of B. A is dense.
  void (*gemv_quantised)(const float* a, int64_t rows, const QuantisedMatrix& b, int64_t first_column, int64_t columns,
                         float* c, int64_t c_stride);
};

}  // namespace pinna::cpu
