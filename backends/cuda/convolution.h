// Says which convolutions run on the implicit GEMM of kernels/conv_mma.cu. Lowering turns all others into an Im2col and
// a Linear.
#pragma once

#include <span>

#include "backends/cuda/plan.h"

namespace pinna::cuda {

// Returns whether the kernel takes weights of this shape. They must also be packed as f16.
bool suits_implicit_gemm(const WeightsShape& weights);

// Returns how many of the first ops are the groups of one convolution (see compute/grouped_conv.h), which can share a
// launch. That is 1 if the first op is any other.
size_t count_conv_groups(std::span<const Op> ops);
void add_conv_groups(Plan& plan, std::span<const Op> groups);

}  // namespace pinna::cuda
