// Compute pipelines, each created when it is first asked for, on a thread of its own. All have the same layout.
#pragma once

#include <future>
#include <map>
#include <stop_token>

#include "backends/vulkan/context.h"
#include "backends/vulkan/shader.h"

namespace pinna::vulkan {

class Pipelines {
 public:
  using Key = std::pair<const ShaderCode*, std::vector<Constant>>;

  Pipelines(const Context& context, const std::string& cache_folder);

  VkDescriptorSetLayout set_layout() const { return *set_layout_; }
  VkPipelineLayout layout() const { return *layout_; }

  void request(const Key& key);
  // Waits for one that has been requested. After a cancel, the driver finishes it in the background.
  VkPipeline get(const Key& key, const std::stop_token& stop);
  // Writes the cache's file, if there is a folder for it and there are new pipelines.
  void save();

 private:
  Owned<VkPipeline> create(const ShaderCode& shader, const std::vector<Constant>& constants) const;

  const Context& context_;
  std::string cache_path_;
  size_t saved_bytes_ = 0;
  Owned<VkDescriptorSetLayout> set_layout_;
  Owned<VkPipelineLayout> layout_;
  Owned<VkPipelineCache> cache_;
  std::map<Key, std::shared_future<Owned<VkPipeline>>> pipelines_;
  bool grown_ = false;
};

}  // namespace pinna::vulkan
