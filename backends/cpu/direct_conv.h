// A convolution without im2col, for the narrow layers whose GEMM would spend most of its time on packing A.
#pragma once

#include "backends/cpu/plan.h"

namespace pinna::cpu {

// Adds the op's stage and returns true, or returns false if the op is better run as a GEMM.
bool add_direct_conv(Plan& plan, const Conv& op);

}  // namespace pinna::cpu
