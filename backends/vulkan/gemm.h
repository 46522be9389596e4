// The kernels that lowering.cpp builds Linear and Conv1d from.
#pragma once

#include "backends/vulkan/gemm_tiling.h"
#include "backends/vulkan/recorder.h"

namespace pinna::vulkan {

// Records a Linear whose input is ready for the tiling's kernel, and whose rows fit one binding. The GEMV kernel takes
// any x and fuses the norm. The GEMM kernels take no norm, and need an x for which gemm_reads_directly is true.
void record_gemm(Recorder& recorder, const Linear& op, const GemmTiling& tiling);

// Returns the type in which the tiling's kernel multiplies, which is the type to convert x to.
DType gemm_operand_type(const GemmTiling& tiling);
// Returns false if x must first be converted, realigned or padded along K for one of the GEMM kernels.
bool gemm_reads_directly(const GemmTiling& tiling, const Tensor& x);

// Writes the taps of `rows` output frames to the second workspace, as rows that are padded to `gemm_k_multiple`.
// `conv.x` holds the frames of one sequence, and `conv.padding` zero frames come before it.
Tensor record_im2col(Recorder& recorder, const Conv1d& conv, int64_t rows, DType type);

}  // namespace pinna::vulkan
