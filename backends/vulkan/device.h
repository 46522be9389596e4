// Opens an adapter as the Device that the rest of the library uses.
#pragma once

#include "backends/vulkan/adapter.h"
#include "compute/device.h"

namespace pinna::vulkan {

std::unique_ptr<Device> open_device(const Adapter& adapter, const DeviceOptions& options);

}  // namespace pinna::vulkan
