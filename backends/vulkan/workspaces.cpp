#include "backends/vulkan/workspaces.h"

namespace pinna::vulkan {

ArrivalCounters::ArrivalCounters(const Context& context, std::shared_ptr<Buffer> its_buffer)
    : buffer(std::move(its_buffer)), clear_commands(context) {
  const Address address = address_of({.buffer = buffer});
  clear_commands.begin(VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
  clear_commands.barrier(compute_stage | transfer_stage, transfer_stage);
  context.vkCmdFillBuffer(clear_commands.handle(), address.buffer, address.offset, buffer->bytes, 0);
  check(context.vkEndCommandBuffer(clear_commands.handle()), "record a command buffer");
}

std::shared_ptr<Buffer> Workspaces::scratch(int64_t bytes) {
  const std::lock_guard lock(mutex_);
  if (!scratch_ || scratch_->bytes < bytes) scratch_ = allocator_.allocate(bytes);
  return scratch_;
}

std::shared_ptr<ArrivalCounters> Workspaces::arrival_counters(int64_t bytes) {
  const std::lock_guard lock(mutex_);
  if (!counters_ || counters_->buffer->bytes < bytes) {
    counters_ = std::make_shared<ArrivalCounters>(context_, allocator_.allocate(bytes));
  }
  return counters_;
}

}  // namespace pinna::vulkan
