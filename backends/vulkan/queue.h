// Submits command buffers and copies. Copies are batched into one command buffer, which goes with the next submission.
#pragma once

#include <deque>

#include "backends/vulkan/memory.h"
#include "compute/polling.h"

namespace pinna::vulkan {

// Only one thread may use a Queue at a time. Work runs in the order of the calls, because every command buffer starts
// with a barrier against all earlier ones.
class Queue {
 public:
  explicit Queue(const Context& context);
  ~Queue();
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;

  void upload(const void* from, const Tensor& tensor);
  void download(const Tensor& tensor, void* to);
  // Copies all but the first `skipped` bytes with a transfer command.
  void copy(const Tensor& from, const Tensor& to, int64_t skipped);
  // Keeps resources alive until the next wait, for pending work that their owners do not know of.
  void keep(std::initializer_list<std::shared_ptr<Resource>> resources) { kept_.insert(kept_.end(), resources); }
  void run(VkCommandBuffer commands);
  void wait();
  void keep_up();

 private:
  // Reserves `bytes` of the staging buffer until the next wait, and returns their offset. It waits first if the staging
  // buffer is full or too many batches of copies are pending.
  int64_t reserve_staging(int64_t bytes);
  CommandBuffer& record_copy(Address from, Address to, int64_t bytes);
  void submit(VkCommandBuffer commands, VkFence fence);
  // Waits for the fence, and then resets it.
  void wait_for(VkFence fence, GpuWait kind);
  void require(VkResult result, const char* action);

  const Context& context_;
  VkQueue queue_ = VK_NULL_HANDLE;
  Owned<VkFence> end_;
  // While `marked_` is true, this fence follows the work that was submitted before the last call of keep_up.
  Owned<VkFence> mark_;
  GpuPoller poller_;
  Allocation staging_;
  int64_t staged_bytes_ = 0;
  // The first `submitted_copies_` of these are pending. While `recording_` is true, the next one is collecting copies.
  std::deque<CommandBuffer> copies_;
  size_t submitted_copies_ = 0;
  bool recording_ = false;
  bool marked_ = false;
  bool idle_ = true;
  bool failed_ = false;
  std::vector<std::shared_ptr<Resource>> kept_;
};

}  // namespace pinna::vulkan
