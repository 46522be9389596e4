// The Vulkan loader, which is opened at run time, and an instance. The instance has its own function table, so it does
// not interfere with an app that uses Vulkan itself.
#pragma once

#include <vulkan/vulkan_core.h>

#include <vector>

#include "core/error.h"

namespace pinna::vulkan {

// Returns "Vulkan could not ACTION: REASON".
std::string failure_message(VkResult result, const char* action);
// Fails as `out_of_memory` or `device` if the result is an error.
void check(VkResult result, const char* action);

// Makes the two calls by which Vulkan returns a list: one for the count, and one for the items. `list` takes pointers
// to both. Each item starts as a copy of `blank`, which can carry its sType.
template <class Item, class List>
std::vector<Item> enumerate(const List& list, const char* action, const Item& blank = {}) {
  uint32_t count = 0;
  check(list(&count, nullptr), action);
  std::vector<Item> items(count, blank);
  check(list(&count, items.data()), action);
  items.resize(count);
  return items;
}

#define PINNA_VULKAN_INSTANCE_FUNCTIONS(X) \
  X(vkCreateDevice)                        \
  X(vkDestroyInstance)                     \
  X(vkEnumerateDeviceExtensionProperties)  \
  X(vkEnumeratePhysicalDevices)            \
  X(vkGetDeviceProcAddr)                   \
  X(vkGetPhysicalDeviceFeatures2)          \
  X(vkGetPhysicalDeviceMemoryProperties)   \
  X(vkGetPhysicalDeviceProperties)         \
  X(vkGetPhysicalDeviceProperties2)        \
  X(vkGetPhysicalDeviceQueueFamilyProperties)

#define PINNA_VULKAN_DECLARE(name) PFN_##name name = nullptr;

class Instance {
 public:
  // Fails as `unavailable` without a loader or a driver.
  Instance();
  ~Instance();
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;

  // Returns the function of that name, or null if the instance has none.
  template <class Function>
  Function find(const char* name) const {
    return reinterpret_cast<Function>(get_address_(handle, name));
  }

  VkInstance handle = VK_NULL_HANDLE;
  PINNA_VULKAN_INSTANCE_FUNCTIONS(PINNA_VULKAN_DECLARE)

 private:
  bool has_extension(std::string_view name) const;

  PFN_vkGetInstanceProcAddr get_address_;
};

}  // namespace pinna::vulkan
