#include "backends/vulkan/instance.h"

#include <algorithm>

#include "platform/driver_libraries.h"
#include "platform/shared_library.h"

namespace pinna::vulkan {
namespace {

std::string reason_for(VkResult result) {
  switch (result) {
    case VK_ERROR_OUT_OF_HOST_MEMORY: return "the host is out of memory";
    case VK_ERROR_OUT_OF_DEVICE_MEMORY: return "the device is out of memory";
    case VK_ERROR_DEVICE_LOST: return "the device was lost";
    case VK_ERROR_INITIALIZATION_FAILED: return "the driver failed to start";
    case VK_ERROR_INCOMPATIBLE_DRIVER: return "the loader found no driver that works";
    default: return concat("the driver gave error ", static_cast<int>(result));
  }
}

}  // namespace

std::string failure_message(VkResult result, const char* action) {
  return concat("Vulkan could not ", action, ": ", reason_for(result));
}

void check(VkResult result, const char* action) {
  if (result >= VK_SUCCESS) return;
  const bool memory = result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY;
  fail(memory ? ErrorCode::out_of_memory : ErrorCode::device, failure_message(result, action));
}

Instance::Instance()
    : get_address_(
          reinterpret_cast<PFN_vkGetInstanceProcAddr>(SharedLibrary(vulkan_libraries).find("vkGetInstanceProcAddr"))) {
  if (get_address_ == nullptr || find<PFN_vkVoidFunction>("vkEnumerateInstanceVersion") == nullptr) {
    fail(ErrorCode::unavailable, "the system's Vulkan library is not a loader for Vulkan 1.1 or later");
  }
  const VkApplicationInfo application{
      .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "Pinna", .apiVersion = VK_API_VERSION_1_3};
  VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
  // The loader hides a driver that implements only a subset of Vulkan, such as MoltenVK, unless it is asked for.
  const char* const portability = VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME;
  if (has_extension(portability)) {
    info.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
    info.enabledExtensionCount = 1;
    info.ppEnabledExtensionNames = &portability;
  }
  const VkResult result = find<PFN_vkCreateInstance>("vkCreateInstance")(&info, nullptr, &handle);
  // Older loaders report a manifest that they cannot parse as a lack of memory.
  if (result == VK_ERROR_OUT_OF_HOST_MEMORY) {
    fail(ErrorCode::unavailable,
         "Vulkan loaded no driver: a driver's manifest is damaged, or the host is out of memory");
  }
  if (result != VK_SUCCESS) fail(ErrorCode::unavailable, failure_message(result, "start"));
#define PINNA_VULKAN_LOAD(name) name = find<PFN_##name>(#name);
  PINNA_VULKAN_INSTANCE_FUNCTIONS(PINNA_VULKAN_LOAD)
#undef PINNA_VULKAN_LOAD
}

// A failure to list the extensions is left for vkCreateInstance to report.
bool Instance::has_extension(std::string_view name) const {
  const auto list = find<PFN_vkEnumerateInstanceExtensionProperties>("vkEnumerateInstanceExtensionProperties");
  const auto extensions = enumerate<VkExtensionProperties>(
      [&](uint32_t* count, VkExtensionProperties* items) { return std::max(list(nullptr, count, items), VK_SUCCESS); },
      "list extensions");
  return std::ranges::any_of(extensions,
                             [&](const VkExtensionProperties& found) { return found.extensionName == name; });
}

Instance::~Instance() { vkDestroyInstance(handle, nullptr); }

}  // namespace pinna::vulkan
