#include "backends/vulkan/adapter.h"

#include <algorithm>

#include "backends/vulkan/shader.h"

namespace pinna::vulkan {
namespace {

constexpr uint32_t nvidia_vendor = 0x10de;
constexpr uint32_t intel_vendor = 0x8086;
// Keeps every index of a binding, and the workspaces that are sized by bindings, well within 32 bits.
constexpr int64_t largest_binding = int64_t{1} << 30;
constexpr uint32_t preferred_subgroup = 32;

template <class Properties>
Properties properties_of(const Adapter& adapter, VkStructureType type) {
  Properties properties{.sType = type};
  VkPhysicalDeviceProperties2 all{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &properties};
  adapter.instance->vkGetPhysicalDeviceProperties2(adapter.handle, &all);
  return properties;
}

template <class Features>
Features features_of(const Adapter& adapter, VkStructureType type) {
  Features features{.sType = type};
  VkPhysicalDeviceFeatures2 all{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, .pNext = &features};
  adapter.instance->vkGetPhysicalDeviceFeatures2(adapter.handle, &all);
  return features;
}

// A family without graphics runs beside the app's drawing rather than between its frames.
std::optional<uint32_t> choose_queue_family(const Adapter& adapter) {
  const auto families = enumerate<VkQueueFamilyProperties>(
      [&](uint32_t* count, VkQueueFamilyProperties* items) {
        adapter.instance->vkGetPhysicalDeviceQueueFamilyProperties(adapter.handle, count, items);
        return VK_SUCCESS;
      },
      "list queues");
  std::optional<uint32_t> chosen;
  for (uint32_t index = 0; index < families.size(); ++index) {
    if ((families[index].queueFlags & VK_QUEUE_COMPUTE_BIT) == 0) continue;
    if ((families[index].queueFlags & VK_QUEUE_GRAPHICS_BIT) == 0) return index;
    chosen = chosen.value_or(index);
  }
  return chosen;
}

// Null if nothing is missing.
const char* missing_feature(const Adapter& adapter) {
  if (adapter.properties.apiVersion < VK_API_VERSION_1_1) return "Vulkan 1.1";
  if (!choose_queue_family(adapter)) return "a compute queue";
  if (adapter.properties.limits.maxPerStageDescriptorStorageBuffers < max_bindings) return "enough buffer bindings";
  const auto subgroups =
      properties_of<VkPhysicalDeviceSubgroupProperties>(adapter, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES);
  return (subgroups.supportedOperations & VK_SUBGROUP_FEATURE_SHUFFLE_BIT) == 0 ? "subgroup shuffles" : nullptr;
}

void fix_subgroup_size(const Adapter& adapter, Limits& limits) {
  if (adapter.properties.apiVersion < VK_API_VERSION_1_3) return;
  const auto sizes = properties_of<VkPhysicalDeviceSubgroupSizeControlProperties>(
      adapter, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES);
  const bool can_choose = (sizes.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0;
  if (!can_choose) return;
  // Intel's subgroups share a fixed number of registers, which wide ones run out of.
  const uint32_t wished = adapter.properties.vendorID == intel_vendor ? sizes.minSubgroupSize : preferred_subgroup;
  limits.subgroup = std::clamp(wished, sizes.minSubgroupSize, sizes.maxSubgroupSize);
  limits.threads = std::min(limits.threads, limits.subgroup * sizes.maxComputeWorkgroupSubgroups);
}

#if PINNA_VULKAN_MATRICES
bool offers_matrices(const Adapter& adapter) {
  if (!adapter.has_extension(VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME)) return false;
  const auto core =
      features_of<VkPhysicalDeviceVulkan12Features>(adapter, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
  const auto matrices = features_of<VkPhysicalDeviceCooperativeMatrixFeaturesKHR>(
      adapter, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR);
  return core.shaderFloat16 != 0 && core.vulkanMemoryModel != 0 && core.vulkanMemoryModelDeviceScope != 0 &&
         matrices.cooperativeMatrix != 0;
}

// The largest shape in the driver's list that divides the kernels' tiles.
std::optional<MatrixShape> choose_matrices(const Adapter& adapter) {
  using Offer = VkCooperativeMatrixPropertiesKHR;
  const auto list = adapter.instance->find<PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR>(
      "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR");
  if (list == nullptr || !offers_matrices(adapter)) return {};
  auto offers = enumerate([&](uint32_t* count, Offer* items) { return list(adapter.handle, count, items); },
                          "list matrix shapes", Offer{.sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR});
  std::erase_if(offers, [](const Offer& offer) {
    const auto fits = [](uint32_t size) { return size == 8 || size == 16; };
    return offer.scope != VK_SCOPE_SUBGROUP_KHR || offer.AType != VK_COMPONENT_TYPE_FLOAT16_KHR ||
           offer.BType != offer.AType || offer.CType != offer.ResultType || !fits(offer.MSize) || !fits(offer.NSize) ||
           !fits(offer.KSize);
  });
  std::optional<MatrixShape> best;
  for (const Offer& offer : offers) {
    if (offer.CType != VK_COMPONENT_TYPE_FLOAT32_KHR) continue;
    if (best && best->rows * best->columns * best->depth >= offer.MSize * offer.NSize * offer.KSize) continue;
    const bool has_f16_sums = std::any_of(offers.begin(), offers.end(), [&](const Offer& other) {
      return other.CType == VK_COMPONENT_TYPE_FLOAT16_KHR && other.MSize == offer.MSize && other.NSize == offer.NSize;
    });
    best = {offer.MSize, offer.NSize, offer.KSize, has_f16_sums};
  }
  return best;
}

bool has_workgroup_matrices(const Adapter& adapter) {
  if (!adapter.has_extension(VK_NV_COOPERATIVE_MATRIX_2_EXTENSION_NAME)) return false;
  const auto has = features_of<VkPhysicalDeviceCooperativeMatrix2FeaturesNV>(
      adapter, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_2_FEATURES_NV);
  if ((has.cooperativeMatrixWorkgroupScope & has.cooperativeMatrixFlexibleDimensions & has.cooperativeMatrixReductions &
       has.cooperativeMatrixConversions & has.cooperativeMatrixPerElementOperations &
       has.cooperativeMatrixTensorAddressing) == 0) {
    return false;
  }
  using Offer = VkCooperativeMatrixFlexibleDimensionsPropertiesNV;
  const auto list = adapter.instance->find<PFN_vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV>(
      "vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV");
  if (list == nullptr) return false;
  const auto offers =
      enumerate([&](uint32_t* count, Offer* items) { return list(adapter.handle, count, items); }, "list matrix shapes",
                Offer{.sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_FLEXIBLE_DIMENSIONS_PROPERTIES_NV});
  const auto offered = [&](VkComponentTypeKHR sums) {
    return std::any_of(offers.begin(), offers.end(), [&](const Offer& offer) {
      return offer.scope == VK_SCOPE_WORKGROUP_KHR && offer.workgroupInvocations == workgroup_matrix_threads &&
             offer.AType == VK_COMPONENT_TYPE_FLOAT16_KHR && offer.CType == sums &&
             std::max({offer.MGranularity, offer.NGranularity, offer.KGranularity}) <= 32;
    });
  };
  return offered(VK_COMPONENT_TYPE_FLOAT32_KHR) && offered(VK_COMPONENT_TYPE_FLOAT16_KHR);
}
#else
bool has_workgroup_matrices(const Adapter& /*adapter*/) { return false; }
std::optional<MatrixShape> choose_matrices(const Adapter& /*adapter*/) { return {}; }
#endif

Limits measure_limits(const Adapter& adapter) {
  const VkPhysicalDeviceLimits& stated = adapter.properties.limits;
  const auto allocations = properties_of<VkPhysicalDeviceMaintenance3Properties>(
      adapter, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES);
  Limits limits{
      .binding_bytes = std::min<int64_t>(stated.maxStorageBufferRange, largest_binding),
      .allocation_bytes = static_cast<int64_t>(std::min<uint64_t>(allocations.maxMemoryAllocationSize, INT64_MAX)),
      .shared_bytes = stated.maxComputeSharedMemorySize,
      .threads = std::min(stated.maxComputeWorkGroupInvocations, stated.maxComputeWorkGroupSize[0]),
      .groups = stated.maxComputeWorkGroupCount[0],
      .packs_to_nearest = adapter.properties.vendorID == nvidia_vendor};
  fix_subgroup_size(adapter, limits);
  if (limits.subgroup > 1) limits.matrices = choose_matrices(adapter);
  limits.workgroup_matrices = limits.matrices && has_workgroup_matrices(adapter);
  return limits;
}

DeviceKind kind_of(VkPhysicalDeviceType type) {
  if (type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU) return DeviceKind::discrete_gpu;
  return type == VK_PHYSICAL_DEVICE_TYPE_CPU ? DeviceKind::software_gpu : DeviceKind::integrated_gpu;
}

int64_t count_cores(const Adapter& adapter) {
  if (adapter.has_extension(VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME)) {
    return properties_of<VkPhysicalDeviceShaderSMBuiltinsPropertiesNV>(
               adapter, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV)
        .shaderSMCount;
  }
  if (adapter.has_extension(VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME)) {
    return properties_of<VkPhysicalDeviceShaderCoreProperties2AMD>(
               adapter, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD)
        .activeComputeUnitCount;
  }
  return adapter.info.kind == DeviceKind::discrete_gpu ? 24 : 4;
}

int64_t largest_local_heap(const VkPhysicalDeviceMemoryProperties& memory) {
  VkDeviceSize largest = 0;
  for (const VkMemoryHeap& heap : std::span(memory.memoryHeaps, memory.memoryHeapCount)) {
    if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0) largest = std::max(largest, heap.size);
  }
  return static_cast<int64_t>(largest);
}

void complete_adapter(Adapter& adapter, int index) {
  adapter.instance->vkGetPhysicalDeviceMemoryProperties(adapter.handle, &adapter.memory);
  adapter.extensions = enumerate<VkExtensionProperties>(
      [&](uint32_t* count, VkExtensionProperties* items) {
        return adapter.instance->vkEnumerateDeviceExtensionProperties(adapter.handle, nullptr, count, items);
      },
      "list extensions");
  adapter.queue_family = *choose_queue_family(adapter);
  adapter.limits = measure_limits(adapter);
  adapter.info = {.backend = BackendId::vulkan,
                  .index = index,
                  .name = adapter.properties.deviceName,
                  .kind = kind_of(adapter.properties.deviceType),
                  .memory_bytes = largest_local_heap(adapter.memory),
                  .kernel_sets = {"plain", "minimum"}};
  if (adapter.limits.matrices) adapter.info.kernel_sets.insert(adapter.info.kernel_sets.begin(), "coopmat");
  if (adapter.limits.workgroup_matrices) adapter.info.kernel_sets.insert(adapter.info.kernel_sets.begin(), "coopmat2");
  adapter.cores = count_cores(adapter);
}

std::vector<Adapter> usable_adapters(const std::shared_ptr<Instance>& instance) {
  const auto handles = enumerate<VkPhysicalDevice>(
      [&](uint32_t* count, VkPhysicalDevice* items) {
        return instance->vkEnumeratePhysicalDevices(instance->handle, count, items);
      },
      "list devices");
  std::vector<Adapter> adapters;
  std::string reason = "Vulkan's drivers found no device";
  for (VkPhysicalDevice handle : handles) {
    Adapter adapter{.instance = instance, .handle = handle};
    instance->vkGetPhysicalDeviceProperties(handle, &adapter.properties);
    if (const char* missing = missing_feature(adapter)) {
      reason = concat("the Vulkan device ", adapter.properties.deviceName, " lacks ", missing);
      continue;
    }
    complete_adapter(adapter, static_cast<int>(adapters.size()));
    adapters.push_back(std::move(adapter));
  }
  if (adapters.empty()) fail(ErrorCode::unavailable, reason);
  return adapters;
}

}  // namespace

bool Adapter::has_extension(std::string_view name) const {
  return std::any_of(extensions.begin(), extensions.end(),
                     [&](const VkExtensionProperties& extension) { return extension.extensionName == name; });
}

Limits Adapter::limits_of(const std::string& kernel_set) const {
  const std::vector<std::string>& sets = info.kernel_sets;
  if (!kernel_set.empty() && std::find(sets.begin(), sets.end(), kernel_set) == sets.end()) {
    fail(ErrorCode::unavailable, info.name, " has no Vulkan kernel set named ", kernel_set);
  }
  Limits chosen = kernel_set == "minimum" ? Limits{} : limits;
  chosen.short_kernels = info.kind == DeviceKind::software_gpu;
  if (kernel_set == "plain") chosen.matrices.reset();
  if (kernel_set == "plain" || kernel_set == "coopmat") chosen.workgroup_matrices = false;
  return chosen;
}

std::vector<Adapter> find_adapters(const std::shared_ptr<Instance>& instance) {
  try {
    return usable_adapters(instance);
  } catch (const Error& error) {
    // A driver without its hardware fails to list devices, rather than listing none.
    fail(ErrorCode::unavailable, error.what());
  }
}

}  // namespace pinna::vulkan
