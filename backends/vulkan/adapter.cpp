#include "backends/vulkan/adapter.h"

#include <algorithm>

#include "core/text.h"

namespace pinna::vulkan {
namespace {

// Shaders compute indices in 32 bits. Capping a binding at 1 GiB keeps every index well within that.
constexpr int64_t largest_binding = int64_t{1} << 30;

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

// Prefers a compute-only queue family, whose work can run concurrently with the app's drawing.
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

// Returns the name of a required feature that the device lacks, or null if it has them all.
const char* missing_feature(const Adapter& adapter) {
  if (adapter.properties.apiVersion < VK_API_VERSION_1_1) return "Vulkan 1.1";
  if (!choose_queue_family(adapter)) return "a compute queue";
  if (adapter.properties.limits.maxPerStageDescriptorStorageBuffers < max_bindings) return "enough buffer bindings";
  const auto subgroups =
      properties_of<VkPhysicalDeviceSubgroupProperties>(adapter, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES);
  return (subgroups.supportedOperations & VK_SUBGROUP_FEATURE_SHUFFLE_BIT) == 0 ? "subgroup shuffles" : nullptr;
}

VkPhysicalDeviceVulkan12Properties vulkan_12_properties(const Adapter& adapter) {
  if (adapter.properties.apiVersion < VK_API_VERSION_1_2) return {};
  return properties_of<VkPhysicalDeviceVulkan12Properties>(adapter,
                                                           VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES);
}

VkPhysicalDeviceVulkan13Properties vulkan_13_properties(const Adapter& adapter) {
  if (adapter.properties.apiVersion < VK_API_VERSION_1_3) return {};
  return properties_of<VkPhysicalDeviceVulkan13Properties>(adapter,
                                                           VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES);
}

DriverFacts query_facts(const Adapter& adapter) {
  const VkPhysicalDeviceVulkan13Properties properties = vulkan_13_properties(adapter);
  return {.vendor_id = adapter.properties.vendorID,
          .driver_id = vulkan_12_properties(adapter).driverID,
          .min_subgroup = properties.minSubgroupSize,
          .max_subgroup = properties.maxSubgroupSize,
          .can_choose_subgroup = (properties.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0,
          .has_mixed_sign_dot_product = properties.integerDotProduct4x8BitPackedMixedSignednessAccelerated != 0};
}

FloatControls query_float_controls(const Adapter& adapter) {
  const VkPhysicalDeviceVulkan12Properties properties = vulkan_12_properties(adapter);
  return {.keeps_f32_infinities = properties.shaderSignedZeroInfNanPreserveFloat32 != 0,
          .keeps_f16_infinities = properties.shaderSignedZeroInfNanPreserveFloat16 != 0,
          .keeps_f16_subnormals = properties.shaderDenormPreserveFloat16 != 0 &&
                                  properties.denormBehaviorIndependence != VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE};
}

// Each vendor packs its version into `driverVersion` in its own way, so the number is given as it is.
std::string describe_driver(const Adapter& adapter) {
  const VkPhysicalDeviceVulkan12Properties driver = vulkan_12_properties(adapter);
  const uint32_t api = adapter.properties.apiVersion;
  return std::string(
      trim(concat(driver.driverName, " ", driver.driverInfo, " (version ", adapter.properties.driverVersion,
                  ", Vulkan ", VK_API_VERSION_MAJOR(api), ".", VK_API_VERSION_MINOR(api), ")")));
}

#if PINNA_VULKAN_COOPMAT
bool has_coopmat(const Adapter& adapter) {
  if (!adapter.has_extension(VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME)) return false;
  const auto core =
      features_of<VkPhysicalDeviceVulkan12Features>(adapter, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
  const auto coopmat = features_of<VkPhysicalDeviceCooperativeMatrixFeaturesKHR>(
      adapter, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR);
  return core.shaderFloat16 != 0 && core.vulkanMemoryModel != 0 && core.vulkanMemoryModelDeviceScope != 0 &&
         coopmat.cooperativeMatrix != 0;
}

// The kernel loads 16 bytes at a time, so only a K of 16 or 32 will do.
int64_t int8_k_of(const Adapter& adapter, std::span<const VkCooperativeMatrixPropertiesKHR> offers,
                  const MmaShape& mma) {
  const auto core =
      features_of<VkPhysicalDeviceVulkan12Features>(adapter, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
  int64_t k = 0;
  for (const VkCooperativeMatrixPropertiesKHR& offer : offers) {
    const bool is_int8 = offer.AType == VK_COMPONENT_TYPE_SINT8_KHR && offer.BType == offer.AType &&
                         offer.CType == VK_COMPONENT_TYPE_SINT32_KHR && offer.ResultType == offer.CType;
    const bool fits = offer.MSize == mma.m && offer.NSize == mma.n && (offer.KSize == 16 || offer.KSize == 32);
    if (is_int8 && fits && offer.scope == VK_SCOPE_SUBGROUP_KHR && offer.saturatingAccumulation == 0) {
      k = std::max<int64_t>(k, offer.KSize);
    }
  }
  return core.shaderInt8 != 0 ? k : 0;
}

// Returns the largest MMA shape that the driver offers with f16 operands, f32 accumulators and sides of 8 or 16. Those
// sides divide the kernels' tiles.
std::optional<MmaShape> choose_mma_shape(const Adapter& adapter) {
  using Offer = VkCooperativeMatrixPropertiesKHR;
  const auto list = adapter.instance->find<PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR>(
      "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR");
  if (list == nullptr || !has_coopmat(adapter)) return {};
  auto offers = enumerate([&](uint32_t* count, Offer* items) { return list(adapter.handle, count, items); },
                          "list matrix shapes", Offer{.sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR});
  const std::vector<Offer> all_offers = offers;
  std::erase_if(offers, [](const Offer& offer) {
    const auto fits = [](uint32_t size) { return size == 8 || size == 16; };
    return offer.scope != VK_SCOPE_SUBGROUP_KHR || offer.AType != VK_COMPONENT_TYPE_FLOAT16_KHR ||
           offer.BType != offer.AType || offer.CType != offer.ResultType || !fits(offer.MSize) || !fits(offer.NSize) ||
           !fits(offer.KSize);
  });
  std::optional<MmaShape> best;
  for (const Offer& offer : offers) {
    if (offer.CType != VK_COMPONENT_TYPE_FLOAT32_KHR) continue;
    if (best && best->m * best->n * best->k >= offer.MSize * offer.NSize * offer.KSize) continue;
    const bool has_f16_accumulators = std::any_of(offers.begin(), offers.end(), [&](const Offer& other) {
      return other.CType == VK_COMPONENT_TYPE_FLOAT16_KHR && other.MSize == offer.MSize && other.NSize == offer.NSize;
    });
    best = {offer.MSize, offer.NSize, offer.KSize, has_f16_accumulators};
  }
  if (best) best->int8_k = int8_k_of(adapter, all_offers, *best);
  return best;
}

bool has_coopmat2(const Adapter& adapter) {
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
  const auto offered = [&](VkComponentTypeKHR accumulator_type) {
    return std::any_of(offers.begin(), offers.end(), [&](const Offer& offer) {
      return offer.scope == VK_SCOPE_WORKGROUP_KHR && offer.workgroupInvocations == coopmat2_threads &&
             offer.AType == VK_COMPONENT_TYPE_FLOAT16_KHR && offer.CType == accumulator_type &&
             std::max({offer.MGranularity, offer.NGranularity, offer.KGranularity}) <= coopmat2_granularity;
    });
  };
  return offered(VK_COMPONENT_TYPE_FLOAT32_KHR) && offered(VK_COMPONENT_TYPE_FLOAT16_KHR);
}
#else
bool has_coopmat2(const Adapter& /*adapter*/) { return false; }
std::optional<MmaShape> choose_mma_shape(const Adapter& /*adapter*/) { return {}; }
#endif

// quantise.comp needs shuffles among eight threads. A software device has no
// fast dot product, but takes the int8 kernels so that they can be tested on it.
bool has_int8_dot_product(const Adapter& adapter, const Limits& limits) {
  const bool is_fast = vulkan_13_properties(adapter).integerDotProduct4x8BitPackedSignedAccelerated != 0;
  return limits.subgroup >= 8 && (is_fast || adapter.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU);
}

// The device is opened with optional features only if pipelines can fix their subgroup size. A software device keeps
// subnormals without saying so.
bool has_f16_arithmetic(const Adapter& adapter, const Limits& limits) {
  const bool keeps_subnormals =
      adapter.float_controls.keeps_f16_subnormals || adapter.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
  return limits.subgroup > 1 && keeps_subnormals &&
         features_of<VkPhysicalDeviceVulkan12Features>(adapter, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES)
                 .shaderFloat16 != 0;
}

Limits query_limits(const Adapter& adapter) {
  const VkPhysicalDeviceLimits& stated = adapter.properties.limits;
  const auto allocations = properties_of<VkPhysicalDeviceMaintenance3Properties>(
      adapter, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES);
  Limits limits{
      .binding_bytes = std::min<int64_t>(stated.maxStorageBufferRange, largest_binding),
      .allocation_bytes = static_cast<int64_t>(std::min<uint64_t>(allocations.maxMemoryAllocationSize, INT64_MAX)),
      .shared_bytes = stated.maxComputeSharedMemorySize,
      .threads = std::min(stated.maxComputeWorkGroupInvocations, stated.maxComputeWorkGroupSize[0]),
      .groups = stated.maxComputeWorkGroupCount[0],
      .packs_to_nearest = vendor_tuning(adapter.properties.vendorID).packs_to_nearest,
      .lockstep = adapter.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU};
  limits.subgroup = choose_subgroup_size(adapter.facts);
  if (adapter.facts.can_choose_subgroup) {
    limits.threads =
        std::min(limits.threads, limits.subgroup * vulkan_13_properties(adapter).maxComputeWorkgroupSubgroups);
  }
  limits.int8_dot_product = has_int8_dot_product(adapter, limits);
  limits.f16_arithmetic = has_f16_arithmetic(adapter, limits);
  if (limits.subgroup > 1 && has_fast_coopmat(adapter.facts)) limits.coopmat = choose_mma_shape(adapter);
  limits.coopmat2 = limits.coopmat && has_coopmat2(adapter);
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
  return adapter.target.tuning.assumed_cores;
}

// An integrated GPU may set only a little of the host's memory aside as device-local, but can use the other heaps too.
int64_t largest_usable_heap(const Adapter& adapter) {
  const VkPhysicalDeviceMemoryProperties& memory = adapter.memory;
  const bool is_discrete = kind_of(adapter.properties.deviceType) == DeviceKind::discrete_gpu;
  VkDeviceSize largest = 0;
  for (const VkMemoryHeap& heap : std::span(memory.memoryHeaps, memory.memoryHeapCount)) {
    if (!is_discrete || (heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0) largest = std::max(largest, heap.size);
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
  adapter.facts = query_facts(adapter);
  adapter.float_controls = query_float_controls(adapter);
  adapter.target.limits = query_limits(adapter);
  adapter.info = {.backend = BackendId::vulkan,
                  .index = index,
                  .name = adapter.properties.deviceName,
                  .kind = kind_of(adapter.properties.deviceType),
                  .memory_bytes = largest_usable_heap(adapter),
                  .kernel_sets = {"plain", "minimum"},
                  .driver = describe_driver(adapter)};
  if (adapter.target.limits.coopmat) adapter.info.kernel_sets.insert(adapter.info.kernel_sets.begin(), "coopmat");
  if (adapter.target.limits.coopmat2) adapter.info.kernel_sets.insert(adapter.info.kernel_sets.begin(), "coopmat2");
  adapter.target.tuning = device_tuning(adapter.info.kind, adapter.facts.vendor_id, adapter.target.limits.subgroup);
  adapter.target.cores = count_cores(adapter);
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

Target Adapter::target_of(const std::string& kernel_set) const {
  const std::vector<std::string>& sets = info.kernel_sets;
  if (!kernel_set.empty() && std::find(sets.begin(), sets.end(), kernel_set) == sets.end()) {
    fail(ErrorCode::unavailable, info.name, " has no Vulkan kernel set named ", kernel_set);
  }
  Target chosen = target;
  if (kernel_set == "minimum") chosen.limits = {};
  if (kernel_set == "plain") chosen.limits.coopmat.reset();
  if (kernel_set == "plain" || kernel_set == "coopmat") chosen.limits.coopmat2 = false;
  return chosen;
}

std::vector<Adapter> find_adapters(const std::shared_ptr<Instance>& instance) {
  try {
    return usable_adapters(instance);
  } catch (const Error& error) {
    // A driver whose hardware is absent may return an error instead of an empty list, and that too means no device.
    fail(ErrorCode::unavailable, error.what());
  }
}

}  // namespace pinna::vulkan
