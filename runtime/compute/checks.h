// Checks the shapes, types and aliasing of an op when it is recorded, so that no back end has to.
#pragma once

#include <span>

#include "compute/ops.h"

namespace pinna {

// Fails as `invalid_argument`, naming the op and the operands that disagree. `scratch_bytes` has the size of each of
// the program's scratch tensors.
void check(const Op& op, std::span<const int64_t> scratch_bytes);

}  // namespace pinna
