// Scratch memory that the dispatches of one op pass to each other. The queue runs all work in order, so every
// executable of a device can share the same buffers.
#pragma once

#include <mutex>

#include "backends/vulkan/memory.h"

namespace pinna::vulkan {

// The buffer behind arrival_counters.glsl. Kernels leave the counters at zero, so they are cleared only once.
struct ArrivalCounters {
  ArrivalCounters(const Context& context, std::shared_ptr<Buffer> its_buffer);

  const std::shared_ptr<Buffer> buffer;
  // A compiling thread may not touch the queue, so Device::run submits these commands before the buffer's first use.
  CommandBuffer clear_commands;
  // Only Device::run reads and writes this flag.
  bool cleared = false;
};

// Any thread may call the members. A request that exceeds the current buffer replaces it with a larger one, and the
// executables that were recorded before keep the old buffer alive.
class Workspaces {
 public:
  Workspaces(const Context& context, Allocator& allocator) : context_(context), allocator_(allocator) {}

  std::shared_ptr<Buffer> scratch(int64_t bytes);
  std::shared_ptr<ArrivalCounters> arrival_counters(int64_t bytes);

 private:
  const Context& context_;
  Allocator& allocator_;
  std::mutex mutex_;
  std::shared_ptr<Buffer> scratch_;
  std::shared_ptr<ArrivalCounters> counters_;
};

}  // namespace pinna::vulkan
