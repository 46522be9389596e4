// Submission and copies. Copies are gathered, and go with the next submission.
#pragma once

#include <deque>

#include "backends/vulkan/memory.h"

namespace pinna::vulkan {

// Every command buffer opens with a barrier against all that came before it.
class Queue {
 public:
  explicit Queue(const Context& context);
  ~Queue();
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;

  void upload(const void* from, const Tensor& tensor);
  void download(const Tensor& tensor, void* to);
  // All but the first `skipped` bytes.
  void copy(const Tensor& from, const Tensor& to, int64_t skipped);
  // Until the next wait, for work that the owners cannot know to be pending.
  void keep(std::initializer_list<std::shared_ptr<Resource>> resources) { kept_.insert(kept_.end(), resources); }
  void run(VkCommandBuffer commands) { submit(commands, VK_NULL_HANDLE); }
  void wait();
  void keep_up();

 private:
  // Makes room for one more copy, and gives the offset of so many bytes that are free again after the next wait.
  int64_t reserve_staging(int64_t bytes);
  Commands& record_copy(Address from, Address to, int64_t bytes);
  void submit(VkCommandBuffer commands, VkFence fence);
  // Also resets it.
  void wait_for(VkFence fence);
  void require(VkResult result, const char* action);

  const Context& context_;
  VkQueue queue_ = VK_NULL_HANDLE;
  Owned<VkFence> end_;
  Owned<VkFence> mark_;  // where keep_up was last called, if `marked_`
  Block staging_;
  int64_t staged_bytes_ = 0;
  std::deque<Commands> copies_;  // the first `submitted_copies_` are pending, and the next may be `recording_`
  size_t submitted_copies_ = 0;
  bool recording_ = false;
  bool marked_ = false;
  bool idle_ = true;
  bool failed_ = false;
  std::vector<std::shared_ptr<Resource>> kept_;
};

}  // namespace pinna::vulkan
