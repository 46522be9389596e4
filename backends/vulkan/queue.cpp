#include "backends/vulkan/queue.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "core/integers.h"

namespace pinna::vulkan {
namespace {

constexpr int64_t staging_bytes = int64_t{16} << 20;
constexpr size_t max_pending_copy_batches = 64;

Owned<VkFence> create_fence(const Context& context) {
  return context.create(context.vkCreateFence, context.vkDestroyFence, {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO},
                        "create a fence");
}

}  // namespace

Queue::Queue(const Context& context)
    : context_(context),
      end_(create_fence(context)),
      mark_(create_fence(context)),
      staging_(context, staging_bytes, MemoryUse::staging) {
  context.vkGetDeviceQueue(context.device, context.adapter.queue_family, 0, &queue_);
}

Queue::~Queue() { context_.vkQueueWaitIdle(queue_); }

void Queue::upload(const void* from, const Tensor& tensor) {
  for (int64_t done = 0; done < tensor.bytes(); done += staging_bytes) {
    const int64_t bytes = std::min(tensor.bytes() - done, staging_bytes);
    const int64_t offset = reserve_staging(bytes);
    std::memcpy(staging_.mapped() + offset, static_cast<const std::byte*>(from) + done, bytes);
    keep({tensor.buffer});
    record_copy({staging_.buffer(), offset}, address_of(tensor, done), bytes);
  }
}

void Queue::download(const Tensor& tensor, void* to) {
  for (int64_t done = 0; done < tensor.bytes(); done += staging_bytes) {
    const int64_t bytes = std::min(tensor.bytes() - done, staging_bytes);
    const int64_t offset = reserve_staging(bytes);
    record_copy(address_of(tensor, done), {staging_.buffer(), offset}, bytes).barrier(transfer_stage, host_stage);
    wait();
    std::memcpy(static_cast<std::byte*>(to) + done, staging_.mapped() + offset, bytes);
  }
  wait();
}

void Queue::copy(const Tensor& from, const Tensor& to, int64_t skipped) {
  if (from.bytes() == skipped) return;
  reserve_staging(0);
  keep({from.buffer, to.buffer});
  record_copy(address_of(from, skipped), address_of(to, skipped), from.bytes() - skipped);
}

void Queue::run(VkCommandBuffer commands) {
  submit(commands, VK_NULL_HANDLE);
  poller_.submitted(commands);
}

void Queue::wait() {
  if (idle_ && !recording_ && !failed_) return;
  submit(VK_NULL_HANDLE, *end_);
  wait_for(*end_, GpuWait::for_all);
  staged_bytes_ = 0;
  submitted_copies_ = 0;
  kept_.clear();
  idle_ = true;
}

void Queue::keep_up() {
  if (std::exchange(marked_, false) && !failed_) wait_for(*mark_, GpuWait::for_earlier);
  submit(VK_NULL_HANDLE, *mark_);
  marked_ = true;
}

int64_t Queue::reserve_staging(int64_t bytes) {
  if (failed_ || staged_bytes_ + bytes > staging_bytes || submitted_copies_ == max_pending_copy_batches) wait();
  return std::exchange(staged_bytes_, round_up(staged_bytes_ + bytes, Buffer::alignment));
}

CommandBuffer& Queue::record_copy(Address from, Address to, int64_t bytes) {
  if (submitted_copies_ == copies_.size()) copies_.emplace_back(context_);
  CommandBuffer& commands = copies_[submitted_copies_];
  if (!recording_) commands.begin(VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
  recording_ = true;
  commands.barrier(compute_stage | transfer_stage, transfer_stage);
  const VkBufferCopy region{static_cast<VkDeviceSize>(from.offset), static_cast<VkDeviceSize>(to.offset),
                            static_cast<VkDeviceSize>(bytes)};
  context_.vkCmdCopyBuffer(commands.handle(), from.buffer, to.buffer, 1, &region);
  return commands;
}

void Queue::submit(VkCommandBuffer commands, VkFence fence) {
  if (failed_) fail(ErrorCode::device, "the Vulkan device failed earlier, and must be opened again");
  std::array<VkCommandBuffer, 2> batch{};
  VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .pCommandBuffers = batch.data()};
  if (std::exchange(recording_, false)) {
    batch[info.commandBufferCount++] = copies_[submitted_copies_++].handle();
    require(context_.vkEndCommandBuffer(batch[0]), "record copies");
  }
  if (commands != VK_NULL_HANDLE) batch[info.commandBufferCount++] = commands;
  idle_ = false;
  require(context_.vkQueueSubmit(queue_, 1, &info, fence), "submit work");
}

void Queue::wait_for(VkFence fence, GpuWait kind) {
  VkResult result = VK_NOT_READY;
  if (context_.adapter.info.kind == DeviceKind::discrete_gpu) {
    poller_.poll(kind, [&] { return (result = context_.vkGetFenceStatus(context_.device, fence)) != VK_NOT_READY; });
  }
  // The wait needs no time limit, because losing the device also ends it.
  if (result == VK_NOT_READY) result = context_.vkWaitForFences(context_.device, 1, &fence, VK_TRUE, UINT64_MAX);
  require(result, "finish its work");
  require(context_.vkResetFences(context_.device, 1, &fence), "reset a fence");
}

// Any failure here drops work that callers take to be done, so no later result could be trusted, and the queue refuses
// all further work.
void Queue::require(VkResult result, const char* action) {
  failed_ = result < VK_SUCCESS;
  if (!failed_) return;
  // The error makes the caller free buffers that earlier work may still be using, so that work must finish first.
  context_.vkQueueWaitIdle(queue_);
  fail(ErrorCode::device, failure_message(result, action));
}

}  // namespace pinna::vulkan
