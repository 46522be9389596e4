// Fuses the ops between two residual blocks of a lowered program into one ResidualNorm. A short clip's GEMMs take so
// little time that each further kernel counts, and have too few output tiles to fill a GPU unless K is split as well.
#pragma once

#include <vector>

#include "compute/program.h"

namespace pinna {

// Finds runs of at least two of the following on one tensor, in this order:
//  1. a Linear that adds to the tensor, and that gains from split-K;
//  2. a LayerNorm of the tensor in place;
//  3. the LayerNorm that gives the next GEMM its input.
// The partial sums become scratch tensors of `program`.
std::vector<Op> fuse_residual_norms(std::span<const Op> ops, Program& program, const Device& device);

}  // namespace pinna
