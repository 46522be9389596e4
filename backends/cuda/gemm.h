// The launches of the GEMM and GEMV kernels, and of the kernels that prepare their input.
#pragma once

#include "backends/cuda/plan.h"
#include "compute/matmul_support.h"

namespace pinna::cuda {

// The fragment epilogue stores two fragments of 8 columns at a time.
inline constexpr int64_t fragment_pair_cols = 16;

// Describes the kernels for these weights to lowering.
MatmulSupport matmul_support(const Gpu& gpu, const GpuWeights& weights);

// ---- The norm before a GEMM or a GEMV (gemm_input.cpp)

// kernels/warp_norm.cuh needs x and the norm's parameters in this format, with at most `max_warp_norm_cols` columns.
inline constexpr InputFormat warp_norm_input{
    .type = DType::f32, .k_multiple = tile_k, .reads_any_type = false, .reads_any_k = false, .alignment = vector_bytes};

// Returns whether add_input_norm can compute the op. Its kernel is faster than the general one, but only as precise as
// the f16 that it writes.
bool suits_input_norm(const LayerNorm& op);
void add_input_norm(Plan& plan, const LayerNorm& op);

// ---- The operands of the int8 GEMM (gemm_input.cpp)

// kernels/quantise.cu needs x and the norm's parameters in this format.
inline constexpr InputFormat quantiser_input{
    .k_multiple = 4, .reads_any_k = false, .alignment = vector_bytes, .reads_overlapping_rows = true};

// A matrix that has been rotated and quantised. `pairs` has an f16 for each two int8 values, as GemmArguments
// describes.
struct Int8Operand {
  Tensor pairs;
  Tensor scales;
};

// Returns the columns of `pairs` for this K.
int64_t int8_pairs_for(int64_t k);
void add_quantisation(Plan& plan, const Tensor& x, const Norm& norm, const Int8Operand& out);

// ---- Multiplying (gemm.cpp and gemv.cpp). The op must have been lowered according to matmul_support.

// Adds the f32 GEMM for `exact` weights and a tensor-core GEMM for all others.
void add_gemm(Plan& plan, const Linear& op);

// The matrix holds f16 values, or pairs of int8 ones.
WeightsView weights_view_of(const Tensor& matrix);

// Dequantises weights in ggml's blocks of int8 into a workspace, as zero-padded f16.
Tensor add_dequantisation(Plan& plan, const GpuWeights& weights);

// Returns whether one row of the weights fits in shared memory, beside what a GEMV needs there for `rows` rows of x.
bool gemv_fits(const Gpu& gpu, const GpuWeights& weights, int64_t rows, bool has_norm);
void add_gemv(Plan& plan, const Linear& op);

// ---- Kernel arguments that these steps share

Epilogue epilogue_of(const Linear& op);

// Returns how the kernels' names spell the type of the GEMM's operands.
inline const char* operand_name(const GemmArguments& gemm) { return gemm.epilogue.row_scales ? "int8" : "f16"; }

inline bool is_split(const GemmArguments& gemm) { return gemm.epilogue.cols > gemm.split.cols.value; }

// Returns the norm's view for the next launch, which reads the parameters before pdl_wait().
NormView prefetched_norm(Plan& plan, const Norm& norm);

// Returns a block of whole warps with a thread for each of `count` items of a row, up to the GEMM helpers' limit.
Extent threads_for_row(int64_t count);

}  // namespace pinna::cuda
