// Lowering rewrites a program's matrix multiplications into ops that one device's kernels can run as they are. From the
// device's MatmulSupport it decides, once for all back ends:
//  - whether each Linear or Conv runs as a GEMM or as a GEMV;
//  - whether a Conv becomes an Im2col and a Linear, or a Linear alone where its windows already lie in memory;
//  - whether a Linear's norm becomes a LayerNorm of its own;
//  - whether a Linear's input first goes through a Copy, which converts, aligns and pads it.
// From its FusionSupport it decides whether a DepthwiseConv's gate and source become ops of their own, and what
// fusion.h fuses. The temporaries are scratch tensors, so the memory plan places them with the program's own.
#pragma once

#include "compute/program.h"

namespace pinna {

// A lowered op may go beyond what Program::add accepts, in four ways that the device's MatmulSupport has asked for:
// a Linear's x may be padded with zeros or have rows that overlap, a Linear's residual may repeat, and a LayerNorm's x
// may be strided. Only lowering records a ResidualNorm, or a Linear with k_splits.
Program lower(const Program& program, const Device& device);

}  // namespace pinna
