// The rules of compute/ops.h for shapes, types and aliasing, checked once so that no back end has to.
#pragma once

#include <span>

#include "compute/ops.h"

namespace pinna {

// Fails as `invalid_argument`, naming the op and the operands that disagree. `scratch_bytes` has the size of each of
// the program's scratch tensors.
void check(const Op& op, std::span<const int64_t> scratch_bytes);

}  // namespace pinna
