#include "backends/vulkan/pipelines.h"

#include "core/cancel.h"
#include "platform/cache_file.h"
#include "platform/file.h"
#include "platform/thread.h"
#include "vulkan_generated/kernels.h"

namespace pinna::vulkan {
namespace {

constexpr std::chrono::milliseconds cancel_check_interval{2};

Owned<VkDescriptorSetLayout> create_set_layout(const Context& context) {
  std::vector<VkDescriptorSetLayoutBinding> bindings(max_bindings);
  for (uint32_t number = 0; number < max_bindings; ++number) {
    bindings[number] = {number, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT};
  }
  return context.create(context.vkCreateDescriptorSetLayout, context.vkDestroyDescriptorSetLayout,
                        {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                         .bindingCount = max_bindings,
                         .pBindings = bindings.data()},
                        "create a descriptor layout");
}

// Returns what a pipeline cache is valid for: these shaders on this version of the driver.
std::string cache_identity(const VkPhysicalDeviceProperties& device) {
  return concat(shaders_digest, " ", device.driverVersion, " ",
                std::string_view(reinterpret_cast<const char*>(device.pipelineCacheUUID), VK_UUID_SIZE));
}

bool has_failed(const PipelineFuture& pipeline) {
  if (pipeline.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return false;
  try {
    pipeline.get();
    return false;
  } catch (const std::exception&) {
    return true;
  }
}

}  // namespace

VkPipeline wait_for_pipeline(const PipelineFuture& pipeline, const std::stop_token& stop) {
  while (pipeline.wait_for(cancel_check_interval) != std::future_status::ready) check_cancelled(stop);
  return *pipeline.get();
}

Pipelines::Pipelines(const Context& context, const std::string& cache_folder)
    : context_(context), set_layout_(create_set_layout(context)) {
  const VkPushConstantRange parameters{VK_SHADER_STAGE_COMPUTE_BIT, 0, max_parameter_bytes};
  layout_ = context.create(context.vkCreatePipelineLayout, context.vkDestroyPipelineLayout,
                           {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                            .setLayoutCount = 1,
                            .pSetLayouts = &*set_layout_,
                            .pushConstantRangeCount = 1,
                            .pPushConstantRanges = &parameters},
                           "create a pipeline layout");
  std::string saved;
  if (!cache_folder.empty()) {
    const VkPhysicalDeviceProperties& device = context.adapter.properties;
    cache_path_ = join_path(cache_folder, concat("vulkan-", device.vendorID, "-", device.deviceID, ".pipelines"));
    saved = read_cache_file(cache_path_, cache_identity(device));
  }
  saved_bytes_ = saved.size();
  cache_ = context.create(context.vkCreatePipelineCache, context.vkDestroyPipelineCache,
                          {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                           .initialDataSize = saved.size(),
                           .pInitialData = saved.data()},
                          "create a pipeline cache");
}

PipelineFuture Pipelines::request(const ShaderCode& shader, std::vector<SpecConstant> constants) {
  const Key key{&shader, std::move(constants)};
  const std::lock_guard lock(pipelines_mutex_);
  // A pipeline that failed is compiled again, because the cause may have been a passing lack of memory.
  const auto known = pipelines_.find(key);
  if (known != pipelines_.end() && !has_failed(known->second)) return known->second;

  const auto compile = std::make_shared<std::packaged_task<Owned<VkPipeline>()>>(at_own_priority([this, key] {
    Owned<VkPipeline> created = create(*key.first, key.second);
    has_unsaved_ = true;
    return created;
  }));
  PipelineFuture pipeline = compile->get_future();
  compilers_.start([compile] { (*compile)(); });
  pipelines_.insert_or_assign(key, pipeline);
  return pipeline;
}

Owned<VkPipeline> Pipelines::create(const ShaderCode& shader, const std::vector<SpecConstant>& constants) const {
  const std::string action = concat("compile the kernel ", shader.name);
  const std::vector<uint32_t> words = with_float_controls(shader.words, context_.adapter.float_controls);
  const auto module = context_.create(context_.vkCreateShaderModule, context_.vkDestroyShaderModule,
                                      {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                       .codeSize = std::span(words).size_bytes(),
                                       .pCode = words.data()},
                                      action.c_str());
  std::vector<VkSpecializationMapEntry> entries;
  for (const SpecConstant& constant : constants) {
    const auto offset = static_cast<uint32_t>(entries.size() * sizeof(SpecConstant) + offsetof(SpecConstant, value));
    entries.push_back({constant.id, offset, sizeof constant.value});
  }
  const VkSpecializationInfo specialisation{static_cast<uint32_t>(entries.size()), entries.data(),
                                            constants.size() * sizeof(SpecConstant), constants.data()};
  VkComputePipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                   .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                             .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                             .module = *module,
                                             .pName = "main",
                                             .pSpecializationInfo = &specialisation},
                                   .layout = *layout_};
  const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo subgroup{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
      .requiredSubgroupSize = static_cast<uint32_t>(context_.target.limits.subgroup)};
  if (context_.target.limits.subgroup > 1) {
    if (context_.adapter.facts.can_choose_subgroup) info.stage.pNext = &subgroup;
    info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
  }
  VkPipeline pipeline = VK_NULL_HANDLE;
  check(context_.vkCreateComputePipelines(context_.device, *cache_, 1, &info, nullptr, &pipeline), action.c_str());
  return {context_.device, pipeline, context_.vkDestroyPipeline};
}

void Pipelines::save() {
  if (cache_path_.empty() || !has_unsaved_.exchange(false)) return;
  const std::lock_guard lock(file_mutex_);
  size_t bytes = 0;
  if (context_.vkGetPipelineCacheData(context_.device, *cache_, &bytes, nullptr) != VK_SUCCESS) return;
  // If the cache has not grown, the new pipelines were all found in the file.
  if (bytes == saved_bytes_) return;
  std::string contents(bytes, '\0');
  // This call is refused as incomplete if another thread's pipeline has just entered the cache. That thread saves next.
  if (context_.vkGetPipelineCacheData(context_.device, *cache_, &bytes, contents.data()) != VK_SUCCESS) return;
  contents.resize(bytes);
  write_cache_file(cache_path_, cache_identity(context_.adapter.properties), contents);
  saved_bytes_ = bytes;
}

}  // namespace pinna::vulkan
