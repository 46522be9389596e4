// Compute pipelines, which are compiled in the background when they are first requested. All share one layout.
#pragma once

#include <atomic>
#include <future>
#include <map>
#include <mutex>
#include <stop_token>

#include "backends/vulkan/context.h"
#include "backends/vulkan/shader.h"
#include "platform/thread_pool.h"

namespace pinna::vulkan {

using PipelineFuture = std::shared_future<Owned<VkPipeline>>;

// Waits for a pipeline to compile. Fails as `cancelled` once `stop` is set, and the compile goes on in the background.
VkPipeline wait_for_pipeline(const PipelineFuture& pipeline, const std::stop_token& stop);

// Any thread may call the members, and no lock is held while the driver compiles.
class Pipelines {
 public:
  Pipelines(const Context& context, const std::string& cache_folder);

  VkDescriptorSetLayout set_layout() const { return *set_layout_; }
  VkPipelineLayout layout() const { return *layout_; }

  // Starts to compile a shader with these constants, unless that has been done or is under way.
  PipelineFuture request(const ShaderCode& shader, std::vector<SpecConstant> constants);
  // Writes the pipeline cache to its file, if there is a cache folder and there are new pipelines.
  void save();

 private:
  using Key = std::pair<const ShaderCode*, std::vector<SpecConstant>>;

  Owned<VkPipeline> create(const ShaderCode& shader, const std::vector<SpecConstant>& constants) const;

  const Context& context_;
  std::string cache_path_;
  Owned<VkDescriptorSetLayout> set_layout_;
  Owned<VkPipelineLayout> layout_;
  Owned<VkPipelineCache> cache_;
  std::mutex pipelines_mutex_;
  std::map<Key, PipelineFuture> pipelines_;
  std::atomic<bool> has_unsaved_ = false;
  // This mutex guards the cache file and `saved_bytes_`.
  std::mutex file_mutex_;
  size_t saved_bytes_ = 0;
  // The pool is destroyed first, which waits for the compiles that use the other members.
  ThreadPool compilers_;
};

}  // namespace pinna::vulkan
