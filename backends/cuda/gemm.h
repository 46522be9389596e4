// The launches of the GEMM and GEMV kernels, and of the kernels that prepare their input.
#pragma once

#include "backends/cuda/plan.h"
#include "compute/matmul_support.h"

namespace pinna::cuda {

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

// ---- Multiplying (gemm.cpp and gemv.cpp). The op must have been lowered according to matmul_support.

// Adds the f32 GEMM for `exact` weights and a tensor-core GEMM for all others.
void add_gemm(Plan& plan, const Linear& op);

// Returns whether one row of the weights fits in shared memory, beside what a GEMV needs there for `rows` rows of x.
bool gemv_fits(const Gpu& gpu, const GpuWeights& weights, int64_t rows, bool has_norm);
void add_gemv(Plan& plan, const Linear& op);

// ---- Kernel arguments that these steps share

Epilogue epilogue_of(const Linear& op);

// Returns the norm's view for the next launch, which reads the parameters before pdl_wait().
NormView prefetched_norm(Plan& plan, const Norm& norm);

// Returns a block of whole warps with a thread for each of `count` items of a row, up to the GEMM helpers' limit.
Extent threads_for_row(int64_t count);

}  // namespace pinna::cuda
