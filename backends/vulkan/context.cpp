#include "backends/vulkan/context.h"

namespace pinna::vulkan {
namespace {

VkDevice create_device(const Adapter& adapter, const Limits& limits, bool low_priority) {
  std::vector<const char*> extensions;
  // A driver that has this extension requires it to be enabled. The kernels use nothing that it takes away.
  constexpr const char* portability_subset = "VK_KHR_portability_subset";
  if (adapter.has_extension(portability_subset)) extensions.push_back(portability_subset);
  const float priority = low_priority ? 0 : 1;
  VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                .queueFamilyIndex = adapter.queue_family,
                                .queueCount = 1,
                                .pQueuePriorities = &priority};
  // pQueuePriorities ranks a queue only against the others of its own logical device. Yielding to the app's queues
  // needs the global priority extension.
  const VkDeviceQueueGlobalPriorityCreateInfoEXT below_others{
      .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_GLOBAL_PRIORITY_CREATE_INFO_EXT,
      .globalPriority = VK_QUEUE_GLOBAL_PRIORITY_LOW_EXT};
  if (low_priority && adapter.has_extension(VK_EXT_GLOBAL_PRIORITY_EXTENSION_NAME)) {
    extensions.push_back(VK_EXT_GLOBAL_PRIORITY_EXTENSION_NAME);
    queue.pNext = &below_others;
  }

  VkPhysicalDeviceVulkan12Features core{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                        .shaderFloat16 = limits.f16_arithmetic || limits.coopmat,
                                        .shaderInt8 = limits.coopmat && limits.coopmat->int8_k > 0,
                                        .vulkanMemoryModel = limits.coopmat.has_value(),
                                        .vulkanMemoryModelDeviceScope = limits.coopmat.has_value()};
  VkPhysicalDeviceSubgroupSizeControlFeatures subgroups{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES,
      .pNext = &core,
      .subgroupSizeControl = VK_TRUE,
      .computeFullSubgroups = VK_TRUE};
  // Every driver that lets a pipeline fix its subgroup size has Vulkan 1.3, and so this feature.
  const VkPhysicalDeviceShaderIntegerDotProductFeatures dot_product{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES,
      .pNext = &subgroups,
      .shaderIntegerDotProduct = VK_TRUE};
#if PINNA_VULKAN_COOPMAT
  VkPhysicalDeviceCooperativeMatrixFeaturesKHR coopmat{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR,
      .pNext = &core,
      .cooperativeMatrix = VK_TRUE};
  if (limits.coopmat) {
    extensions.push_back(VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME);
    subgroups.pNext = &coopmat;
  }
  VkPhysicalDeviceCooperativeMatrix2FeaturesNV coopmat2{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_2_FEATURES_NV,
      .cooperativeMatrixWorkgroupScope = VK_TRUE,
      .cooperativeMatrixFlexibleDimensions = VK_TRUE,
      .cooperativeMatrixReductions = VK_TRUE,
      .cooperativeMatrixConversions = VK_TRUE,
      .cooperativeMatrixPerElementOperations = VK_TRUE,
      .cooperativeMatrixTensorAddressing = VK_TRUE};
  VkPhysicalDeviceMaintenance4Features sizes_by_constant{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_FEATURES, .pNext = &coopmat2, .maintenance4 = VK_TRUE};
  if (limits.coopmat2) {
    extensions.push_back(VK_NV_COOPERATIVE_MATRIX_2_EXTENSION_NAME);
    core.pNext = &sizes_by_constant;
  }
#endif

  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = limits.subgroup > 1 ? &dot_product : nullptr,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue,
                                .enabledExtensionCount = static_cast<uint32_t>(extensions.size()),
                                .ppEnabledExtensionNames = extensions.data()};
  VkDevice device = VK_NULL_HANDLE;
  const VkResult result = adapter.instance->vkCreateDevice(adapter.handle, &info, nullptr, &device);
  // A driver may refuse the low global priority, and the device is then opened at the normal one.
  if (result != VK_SUCCESS && low_priority) return create_device(adapter, limits, false);
  check(result, "open the device");
  return device;
}

VkAccessFlags writes_of(VkPipelineStageFlags stages) {
  return ((stages & compute_stage) != 0 ? VK_ACCESS_SHADER_WRITE_BIT : 0) |
         ((stages & transfer_stage) != 0 ? VK_ACCESS_TRANSFER_WRITE_BIT : 0);
}

VkAccessFlags reads_of(VkPipelineStageFlags stages) {
  return ((stages & compute_stage) != 0 ? VK_ACCESS_SHADER_READ_BIT : 0) |
         ((stages & transfer_stage) != 0 ? VK_ACCESS_TRANSFER_READ_BIT : 0) |
         ((stages & host_stage) != 0 ? VK_ACCESS_HOST_READ_BIT : 0);
}

}  // namespace

Context::Context(const Adapter& its_adapter, const DeviceOptions& options)
    : adapter(its_adapter),
      target(adapter.target_of(options.kernel_set)),
      device(create_device(adapter, target.limits, options.low_priority)) {
  const auto find = [this](const char* name) { return adapter.instance->vkGetDeviceProcAddr(device, name); };
#define PINNA_VULKAN_LOAD(name) name = reinterpret_cast<PFN_##name>(find(#name));
  PINNA_VULKAN_DEVICE_FUNCTIONS(PINNA_VULKAN_LOAD)
#undef PINNA_VULKAN_LOAD
}

Context::~Context() { vkDestroyDevice(device, nullptr); }

CommandBuffer::CommandBuffer(const Context& context)
    : context_(context),
      pool_(context.create(
          context.vkCreateCommandPool, context.vkDestroyCommandPool,
          {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, .queueFamilyIndex = context.adapter.queue_family},
          "create a command pool")) {
  const VkCommandBufferAllocateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = *pool_, .commandBufferCount = 1};
  check(context.vkAllocateCommandBuffers(context.device, &info, &handle_), "allocate a command buffer");
}

void CommandBuffer::begin(VkCommandBufferUsageFlags usage) {
  check(context_.vkResetCommandPool(context_.device, *pool_, 0), "reset a command buffer");
  const VkCommandBufferBeginInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, .flags = usage};
  check(context_.vkBeginCommandBuffer(handle_, &info), "begin a command buffer");
}

void CommandBuffer::barrier(VkPipelineStageFlags from, VkPipelineStageFlags to) {
  const VkMemoryBarrier memory{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                               .srcAccessMask = writes_of(from),
                               .dstAccessMask = reads_of(to) | writes_of(to)};
  context_.vkCmdPipelineBarrier(handle_, from, to, 0, 1, &memory, 0, nullptr, 0, nullptr);
}

}  // namespace pinna::vulkan
