// A logical device with its own function table, and RAII wrappers for the objects that it creates.
#pragma once

#include <utility>

#include "backends/vulkan/adapter.h"

namespace pinna::vulkan {

// clang-format off
#define PINNA_VULKAN_DEVICE_FUNCTIONS(X) \
  X(vkAllocateCommandBuffers) X(vkAllocateDescriptorSets) X(vkAllocateMemory) X(vkBeginCommandBuffer) \
  X(vkBindBufferMemory) X(vkCmdBindDescriptorSets) X(vkCmdBindPipeline) X(vkCmdCopyBuffer) X(vkCmdDispatch) \
  X(vkCmdFillBuffer) X(vkCmdPipelineBarrier) X(vkCmdPushConstants) X(vkCreateBuffer) X(vkCreateCommandPool) \
  X(vkCreateComputePipelines) X(vkCreateDescriptorPool) X(vkCreateDescriptorSetLayout) X(vkCreateFence) \
  X(vkCreatePipelineCache) X(vkCreatePipelineLayout) X(vkCreateShaderModule) X(vkDestroyBuffer) \
  X(vkDestroyCommandPool) X(vkDestroyDescriptorPool) X(vkDestroyDescriptorSetLayout) X(vkDestroyDevice) \
  X(vkDestroyFence) X(vkDestroyPipeline) X(vkDestroyPipelineCache) X(vkDestroyPipelineLayout) \
  X(vkDestroyShaderModule) X(vkEndCommandBuffer) X(vkFreeMemory) X(vkGetBufferMemoryRequirements) X(vkGetDeviceQueue) \
  X(vkGetFenceStatus) X(vkGetPipelineCacheData) X(vkMapMemory) X(vkQueueSubmit) X(vkQueueWaitIdle) \
  X(vkResetCommandPool) X(vkResetFences) X(vkUpdateDescriptorSets) X(vkWaitForFences)
// clang-format on

// Owns a Vulkan handle, and destroys it with the given vkDestroy or vkFree function.
template <class Handle>
class Owned {
 public:
  using Destroy = void(VKAPI_PTR*)(VkDevice, Handle, const VkAllocationCallbacks*);

  Owned() = default;
  Owned(VkDevice device, Handle handle, Destroy destroy) : device_(device), handle_(handle), destroy_(destroy) {}
  Owned(Owned&& other) noexcept { *this = std::move(other); }
  Owned& operator=(Owned&& other) noexcept {
    std::swap(device_, other.device_);
    std::swap(handle_, other.handle_);
    std::swap(destroy_, other.destroy_);
    return *this;
  }
  ~Owned() {
    if (destroy_ != nullptr) destroy_(device_, handle_, nullptr);
  }

  const Handle& operator*() const { return handle_; }

 private:
  VkDevice device_ = VK_NULL_HANDLE;
  Handle handle_ = VK_NULL_HANDLE;
  Destroy destroy_ = nullptr;
};

// A Context does not change after it is made, so any thread may use it.
class Context {
 public:
  Context(const Adapter& its_adapter, const DeviceOptions& options);
  ~Context();
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  template <class Info, class Handle>
  Owned<Handle> create(VkResult(VKAPI_PTR* make)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*),
                       typename Owned<Handle>::Destroy destroy, const std::type_identity_t<Info>& info,
                       const char* action) const {
    Handle handle = VK_NULL_HANDLE;
    check(make(device, &info, nullptr, &handle), action);
    return {device, handle, destroy};
  }

  const Adapter adapter;
  // This is the target of the kernel set that the device was opened with.
  const Target target;
  VkDevice device = VK_NULL_HANDLE;
  PINNA_VULKAN_DEVICE_FUNCTIONS(PINNA_VULKAN_DECLARE)
};

// A command buffer in a command pool of its own. Vulkan lets only one thread use a pool at a time, so separate pools
// let any thread record or destroy a command buffer without a lock.
class CommandBuffer {
 public:
  explicit CommandBuffer(const Context& context);

  // Starts recording, and discards what was recorded before.
  void begin(VkCommandBufferUsageFlags usage);
  // Makes what earlier commands wrote in the stages `from` visible to later ones in the stages `to`.
  void barrier(VkPipelineStageFlags from, VkPipelineStageFlags to);

  VkCommandBuffer handle() const { return handle_; }

 private:
  const Context& context_;
  Owned<VkCommandPool> pool_;
  VkCommandBuffer handle_ = VK_NULL_HANDLE;
};

inline constexpr VkPipelineStageFlags compute_stage = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
inline constexpr VkPipelineStageFlags transfer_stage = VK_PIPELINE_STAGE_TRANSFER_BIT;
inline constexpr VkPipelineStageFlags host_stage = VK_PIPELINE_STAGE_HOST_BIT;

}  // namespace pinna::vulkan
