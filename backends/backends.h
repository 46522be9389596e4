// The back ends of this build.
#pragma once

#include <vector>

#include "compute/backend.h"

namespace pinna {

// CUDA, Vulkan and the CPU, in that order. One that was not built is there too, and says so when asked for devices.
std::vector<Backend> all_backends();

}  // namespace pinna
