// Seeded random weights, for benchmarks and tests of a model that has no file behind it.
#pragma once

#include <string_view>

#include "core/host_matrix.h"

namespace pinna {

// Returns what StoredTensor::read would for a weight of this shape. A matrix is f16, and its rows have an L2 norm of
// about 1. A vector lies around 0 if its name ends in ".bias", and otherwise around 1.
HostMatrix random_weight(std::string_view name, std::span<const int64_t> shape, uint64_t seed);

}  // namespace pinna
