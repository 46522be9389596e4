// A renderer without a window: each frame is one submission to the graphics queue of the best Vulkan device.
#pragma once

#include <vulkan/vulkan_core.h>

#include <cstdint>

namespace pinna::bench {

// The Vulkan objects are never destroyed, since the benchmark uses them until it exits.
class GpuHost {
 public:
  GpuHost();

  // Draws one frame and waits for it. The frame's time on the GPU is proportional to `steps`.
  void draw(uint32_t steps);

 private:
  void open_device();
  void create_pipeline();
  void bind_image();

  VkDevice device_ = VK_NULL_HANDLE;
  VkQueue queue_ = VK_NULL_HANDLE;
  VkCommandBuffer commands_ = VK_NULL_HANDLE;
  VkDescriptorSetLayout set_layout_ = VK_NULL_HANDLE;
  VkDescriptorSet set_ = VK_NULL_HANDLE;
  VkPipelineLayout layout_ = VK_NULL_HANDLE;
  VkPipeline pipeline_ = VK_NULL_HANDLE;
  VkPhysicalDeviceMemoryProperties memory_types_{};
};

}  // namespace pinna::bench
