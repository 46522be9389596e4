// How a device describes its matrix multiplication kernels to lowering (lowering.h). The defaults describe a single
// GEMM kernel that reads any input and fuses everything, for which lowering has nothing to do.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include "compute/tensor.h"

namespace pinna {

// The inputs x that a kernel can read. Lowering copies any other input into a dense temporary that the kernel can read.
struct InputFormat {
  // A temporary has this type, and its rows are padded with zeros to a multiple of `k_multiple` columns.
  DType type = DType::f32;
  int64_t k_multiple = 1;
  // Whether the kernel also reads inputs of the other float types, and rows of any other length.
  bool reads_any_type = true;
  bool reads_any_k = true;
  // Each row must start on a multiple of this many bytes.
  int64_t alignment = 1;
  // Whether the stride may be less than the columns. A convolution whose windows already lie in memory then needs no
  // Im2col.
  bool reads_overlapping_rows = false;
};

// Returns whether a kernel with this input format can read the tensor as it is.
constexpr bool can_read(const InputFormat& format, const Tensor& x) {
  const int64_t stride = x.rows > 1 ? x.stride : 0;
  return (format.reads_any_type || x.type == format.type) && (format.reads_any_k || x.cols % format.k_multiple == 0) &&
         x.offset % format.alignment == 0 && stride * size_of(x.type) % format.alignment == 0 &&
         (format.reads_overlapping_rows || x.rows <= 1 || x.stride >= x.cols);
}

struct MatmulKernelSupport {
  InputFormat input;
  // The kernel fuses a Linear's norm if x and the norm's parameters have this format, and never if this is empty.
  std::optional<InputFormat> fused_norm_input = InputFormat{};
};

// Says when a GEMM gains from Linear::k_splits.
struct SplitKSupport {
  // Output is counted in square tiles of this size. The weights' rows, and each split's K, are a multiple of it.
  static constexpr int64_t tile = 128;

  int64_t wave_tiles = 0;  // The device computes this many tiles at once. With 0, the GEMM cannot split K.
  int64_t min_k = 0;       // A shorter split costs more in partial sums than it saves.
};

// What a device can do with one packed weight matrix.
struct MatmulSupport {
  // Inputs of up to this many rows go to the GEMV kernel, and larger ones to the GEMM kernel.
  int64_t max_gemv_rows = 0;
  MatmulKernelSupport gemv;
  MatmulKernelSupport gemm;
  SplitKSupport split_k;

  // Whether the device runs a Conv itself. If not, lowering turns each Conv into an Im2col and a Linear.
  bool fuses_im2col = true;
  // Whether a Linear's residual may have fewer rows than its result, and then repeats. One Linear can then serve all
  // sequences of a Conv. Otherwise each sequence gets its own.
  bool repeats_residual = false;
  // Lowering cuts an op into ranges of rows so that no temporary, and no input of an Im2col, is larger than this.
  int64_t max_operand_bytes = std::numeric_limits<int64_t>::max();
};

// Returns `max_gemv_rows` for `exact` weights on a device that has both kernels. The kernels sum in different orders,
// and a row's bits must not depend on the number of rows, so the weights' use alone decides between them.
constexpr int64_t exact_gemv_rows(WeightUse use) {
  return use == WeightUse::few_rows ? std::numeric_limits<int64_t>::max() : 0;
}

// A GPU's int8 GEMM gives each row of both operands one scale, so that it can sum over all of K in int32. A few outlier
// channels would leave the other values few bits, so both operands are first rotated by the same Hadamard transform
// with pseudo-random signs, in blocks of this many values. That spreads the outliers, and leaves the dot products
// unchanged.
inline constexpr int64_t rotation_block = 128;
// A shorter K, as in a network's first convolution, would be almost all padding.
inline constexpr int64_t min_int8_gemm_k = 16;
// The kernel that rotates and quantises a row holds it in registers, which limits K to this.
inline constexpr int64_t max_int8_gemm_k = 8192;

// Returns whether a GPU that has an int8 GEMM packs these weights for it.
constexpr bool suits_int8_gemm(const WeightsShape& weights) {
  return weights.precision == Precision::fast && weights.use == WeightUse::many_rows && weights.rows > 0 &&
         weights.cols >= min_int8_gemm_k && weights.cols <= max_int8_gemm_k;
}

}  // namespace pinna
