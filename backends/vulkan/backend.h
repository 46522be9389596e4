// The back end for any GPU with Vulkan 1.1.
#pragma once

#include "compute/backend.h"

namespace pinna::vulkan {

Backend backend();

}  // namespace pinna::vulkan
