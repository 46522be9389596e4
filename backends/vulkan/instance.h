// The loader, opened at run time, and an instance with a function table of its own, apart from any of the app's.
#pragma once

#include <vulkan/vulkan_core.h>

#include <vector>

#include "core/error.h"

namespace pinna::vulkan {

// `action` completes "Vulkan could not".
std::string failure_message(VkResult result, const char* action);
// Fails as `out_of_memory` or `device` if the result is an error.
void check(VkResult result, const char* action);

// The two calls by which Vulkan hands out a list. `list` takes a count and an array.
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

  // Null if there is no such function.
  template <class Function>
  Function find(const char* name) const {
    return reinterpret_cast<Function>(get_address_(handle, name));
  }

  VkInstance handle = VK_NULL_HANDLE;
  PINNA_VULKAN_INSTANCE_FUNCTIONS(PINNA_VULKAN_DECLARE)

 private:
  PFN_vkGetInstanceProcAddr get_address_;
};

}  // namespace pinna::vulkan
