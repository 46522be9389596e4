// A renderer without a window: each frame is one submission to the graphics queue of the best Vulkan device.
#pragma once

#include <vulkan/vulkan_core.h>

#include <cstdint>

namespace pinna::bench {

// Its objects last until the program ends.
class GpuHost {
 public:
  GpuHost();

  // Returns when the GPU has finished. The time is proportional to `steps`.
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
