#include "gpu_host.h"

#include <frame_shader.h>

#include <vector>

#include "backends/vulkan/instance.h"

namespace pinna::bench {
namespace {

using vulkan::check;

constexpr uint32_t pixels = 1920 * 1080;
constexpr uint32_t workgroup_size = 256;
constexpr uint32_t graphics_family = 0;  // Every desktop driver lists its graphics queue family first.

VkPhysicalDevice best_adapter() {
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO};
  VkInstance instance = VK_NULL_HANDLE;
  check(vkCreateInstance(&info, nullptr, &instance), "start");
  const auto adapters = vulkan::enumerate<VkPhysicalDevice>(
      [&](uint32_t* count, VkPhysicalDevice* items) { return vkEnumeratePhysicalDevices(instance, count, items); },
      "list its devices");
  for (const VkPhysicalDevice adapter : adapters) {
    VkPhysicalDeviceProperties properties{};
    vkGetPhysicalDeviceProperties(adapter, &properties);
    if (properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU) return adapter;
  }
  return adapters.at(0);
}

}  // namespace

GpuHost::GpuHost() {
  open_device();
  create_pipeline();
  bind_image();
}

void GpuHost::open_device() {
  const VkPhysicalDevice adapter = best_adapter();
  vkGetPhysicalDeviceMemoryProperties(adapter, &memory_types_);
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{
      VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, graphics_family, 1, &priority};
  const VkDeviceCreateInfo device{VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, nullptr, 0, 1, &queue};
  check(vkCreateDevice(adapter, &device, nullptr, &device_), "open a device");
  vkGetDeviceQueue(device_, graphics_family, 0, &queue_);

  const VkCommandPoolCreateInfo pool{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr,
                                     VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, graphics_family};
  VkCommandBufferAllocateInfo buffer{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandBufferCount = 1};
  check(vkCreateCommandPool(device_, &pool, nullptr, &buffer.commandPool), "create a command pool");
  check(vkAllocateCommandBuffers(device_, &buffer, &commands_), "allocate a command buffer");
}

void GpuHost::create_pipeline() {
  const VkDescriptorSetLayoutBinding image{0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT};
  const VkDescriptorSetLayoutCreateInfo set{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, nullptr, 0, 1, &image};
  check(vkCreateDescriptorSetLayout(device_, &set, nullptr, &set_layout_), "create a set layout");
  const VkPushConstantRange steps{VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(uint32_t)};
  const VkPipelineLayoutCreateInfo layout{
      VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0, 1, &set_layout_, 1, &steps};
  check(vkCreatePipelineLayout(device_, &layout, nullptr, &layout_), "create a pipeline layout");

  const VkShaderModuleCreateInfo code{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0, sizeof frame_shader,
                                      frame_shader};
  VkComputePipelineCreateInfo pipeline{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                       .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                                 .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                                 .pName = "main"},
                                       .layout = layout_};
  check(vkCreateShaderModule(device_, &code, nullptr, &pipeline.stage.module), "create a shader");
  check(vkCreateComputePipelines(device_, VK_NULL_HANDLE, 1, &pipeline, nullptr, &pipeline_), "create a pipeline");
}

void GpuHost::bind_image() {
  const VkBufferCreateInfo buffer{VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, 0, pixels * sizeof(float),
                                  VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
  VkDescriptorBufferInfo image{.range = VK_WHOLE_SIZE};
  check(vkCreateBuffer(device_, &buffer, nullptr, &image.buffer), "create a buffer");
  VkMemoryRequirements needs{};
  vkGetBufferMemoryRequirements(device_, image.buffer, &needs);
  uint32_t type = 0;  // Vulkan guarantees that some device-local memory type can hold the buffer.
  while ((needs.memoryTypeBits >> type & 1) == 0 ||
         (memory_types_.memoryTypes[type].propertyFlags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT) == 0) {
    ++type;
  }
  const VkMemoryAllocateInfo allocation{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size, type};
  VkDeviceMemory memory = VK_NULL_HANDLE;
  check(vkAllocateMemory(device_, &allocation, nullptr, &memory), "allocate memory");
  check(vkBindBufferMemory(device_, image.buffer, memory, 0), "bind memory");

  const VkDescriptorPoolSize size{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1};
  const VkDescriptorPoolCreateInfo pool{VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, nullptr, 0, 1, 1, &size};
  VkDescriptorSetAllocateInfo set{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr, VK_NULL_HANDLE, 1,
                                  &set_layout_};
  check(vkCreateDescriptorPool(device_, &pool, nullptr, &set.descriptorPool), "create a descriptor pool");
  check(vkAllocateDescriptorSets(device_, &set, &set_), "allocate a descriptor set");
  const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                   .dstSet = set_,
                                   .descriptorCount = 1,
                                   .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                   .pBufferInfo = &image};
  vkUpdateDescriptorSets(device_, 1, &write, 0, nullptr);
}

void GpuHost::draw(uint32_t steps) {
  const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  check(vkBeginCommandBuffer(commands_, &begin), "record a frame");
  vkCmdBindPipeline(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline_);
  vkCmdBindDescriptorSets(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, layout_, 0, 1, &set_, 0, nullptr);
  vkCmdPushConstants(commands_, layout_, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof steps, &steps);
  vkCmdDispatch(commands_, pixels / workgroup_size, 1, 1);
  check(vkEndCommandBuffer(commands_), "record a frame");
  const VkSubmitInfo submit{
      .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands_};
  check(vkQueueSubmit(queue_, 1, &submit, VK_NULL_HANDLE), "submit a frame");
  check(vkQueueWaitIdle(queue_), "finish a frame");
}

}  // namespace pinna::bench
