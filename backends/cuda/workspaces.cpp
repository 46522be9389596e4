#include "backends/cuda/workspaces.h"

namespace pinna::cuda {

std::shared_ptr<Buffer> Workspaces::acquire(WorkspaceKind kind, int64_t bytes) {
  // The lock covers the allocation and the clearing, so both are in the stream before another thread can get the buffer
  // and launch a graph that uses it.
  const std::lock_guard lock(mutex_);
  std::weak_ptr<Buffer>& latest = latest_.at(static_cast<size_t>(kind));
  if (std::shared_ptr<Buffer> buffer = latest.lock(); buffer != nullptr && buffer->bytes >= bytes) return buffer;
  auto buffer = std::make_shared<GpuBuffer>(gpu_, bytes);
  if (kind == WorkspaceKind::arrival_counters) {
    gpu_.driver.check(gpu_.driver.cuMemsetD8Async(buffer->address(), 0, bytes, gpu_.stream()), "clear memory");
  }
  latest = buffer;
  return buffer;
}

}  // namespace pinna::cuda
