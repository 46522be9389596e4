// A physical device, and what the kernels may use of it.
#pragma once

#include "backends/vulkan/driver_facts.h"
#include "backends/vulkan/float_controls.h"
#include "backends/vulkan/instance.h"
#include "compute/backend.h"

namespace pinna::vulkan {

struct Adapter {
  std::shared_ptr<Instance> instance;
  VkPhysicalDevice handle = VK_NULL_HANDLE;
  DeviceInfo info;
  VkPhysicalDeviceProperties properties{};
  VkPhysicalDeviceMemoryProperties memory{};
  std::vector<VkExtensionProperties> extensions;
  DriverFacts facts;
  FloatControls float_controls;
  uint32_t queue_family = 0;
  // This describes the default kernel set, which uses all that the device offers.
  Target target;

  bool has_extension(std::string_view name) const;
  // Returns the target of a kernel set, or of the default set if the name is empty. Fails as `unavailable` if
  // info.kernel_sets lacks the name.
  Target target_of(const std::string& kernel_set) const;
};

// Returns the physical devices that can run the kernels. Fails as `unavailable`, with the reason, if there are none.
std::vector<Adapter> find_adapters(const std::shared_ptr<Instance>& instance);

}  // namespace pinna::vulkan
