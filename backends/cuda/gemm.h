// The launches from which lowering.cpp builds Linear and Conv1d. These functions choose tiles, but never which step
// to take.
#pragma once

#include "backends/cuda/plan.h"

namespace pinna::cuda {

// ---- Preparing x (gemm_input.cpp)

// Writes each window of op.x as a row of `out`, with zeros in any further columns.
void add_im2col(Plan& plan, const Conv1d& op, const Tensor& out);

// Returns a workspace for `rows` rows of x, in the type and padding that the kernels for these weights take.
Tensor gemm_input_workspace(Plan& plan, const GpuWeights& weights, int64_t rows);

// Returns x if the kernels for these weights can read it as it is, and otherwise adds a copy and returns that.
Tensor as_gemm_input(Plan& plan, const GpuWeights& weights, const Tensor& x);

// Returns whether the op has a norm that kernels/warp_norm.cuh can compute, in add_input_norm or fused into a GEMV.
bool has_warp_norm(const Linear& op);

// Normalises op.x into a workspace in the GEMM's input format, and returns that. has_warp_norm(op) must hold.
Tensor add_input_norm(Plan& plan, const Linear& op);

// ---- Multiplying (gemm.cpp and gemv.cpp). op.x must be as as_gemm_input returns it, unless a GEMV fuses the norm. The
// residual may have fewer rows than x, and then repeats.

// Adds the f32 GEMM for `exact` weights and a tensor-core GEMM for all others. The op must have no norm.
void add_gemm(Plan& plan, const Linear& op);

// Returns whether the GEMV kernels can take the op: the weights are not `exact`, one of their rows fits in shared
// memory, and any norm is one that they can fuse.
bool gemv_supports(const Gpu& gpu, const Linear& op);

// gemv_supports must hold for the op.
void add_gemv(Plan& plan, const Linear& op);

// ---- Kernel arguments that these steps share

Epilogue epilogue_of(const Linear& op);

// Returns the norm's view for the next launch, which reads the parameters before pdl_wait().
NormView prefetched_norm(Plan& plan, const Norm& norm);

// Returns a block of whole warps with a thread for each of `count` items of a row, up to the GEMM helpers' limit.
Extent threads_for_row(int64_t count);

}  // namespace pinna::cuda
