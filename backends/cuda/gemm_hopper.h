// Chooses the tile, the cluster and the pipeline depth of kernels/gemm_hopper.cu for a shape, and launches it.
#pragma once

#include "backends/cuda/plan.h"

namespace pinna::cuda {

// x and the weights must be padded f16. The epilogue must suit kernels/fragment_epilogue.cuh, with a residual that does
// not repeat. `weights_are_constant` says that no earlier launch of the plan writes the weights.
void add_hopper_gemm(Plan& plan, const GemmArguments& gemm, bool weights_are_constant);

}  // namespace pinna::cuda
