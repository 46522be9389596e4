// The back ends of this build.
#pragma once

#include <vector>

#include "compute/backend.h"

namespace pinna {

// Returns the CUDA, Vulkan and CPU back ends, in that order. A back end that was left out of the build is still in the
// list, and its list_devices fails as `unavailable`.
std::vector<Backend> all_backends();

}  // namespace pinna
