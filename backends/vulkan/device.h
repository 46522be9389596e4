// The Device that the rest of the library sees.
#pragma once

#include "backends/vulkan/adapter.h"
#include "compute/device.h"

namespace pinna::vulkan {

std::unique_ptr<Device> open_device(const Adapter& adapter, const DeviceOptions& options);

}  // namespace pinna::vulkan
