// Temporary device memory that carries data from one kernel of an op to the next.
#pragma once

#include <array>
#include <memory>
#include <mutex>

#include "backends/cuda/memory.h"

namespace pinna::cuda {

// One op may use several kinds at once, so each kind has a buffer of its own.
enum class WorkspaceKind { input, input_scales, weights, result, sort_keys, arrival_counters, count };

// All the graphs of a device share these buffers. That is safe because they run one after another on one stream, and no
// op expects to find its data in a workspace later.
class Workspaces {
 public:
  explicit Workspaces(const Gpu& gpu) : gpu_(gpu) {}

  // Returns this kind's latest buffer if it is large enough, and otherwise a new one. A buffer lives as long as a graph
  // holds it. Arrival counters start at zero, and kernels must leave them at zero. Any thread may call this.
  std::shared_ptr<Buffer> acquire(WorkspaceKind kind, int64_t bytes);

 private:
  const Gpu& gpu_;
  std::mutex mutex_;
  std::array<std::weak_ptr<Buffer>, static_cast<size_t>(WorkspaceKind::count)> latest_;
};

}  // namespace pinna::cuda
