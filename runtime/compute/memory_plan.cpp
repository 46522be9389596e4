#include "compute/memory_plan.h"

#include <algorithm>

#include "compute/operands.h"
#include "core/integers.h"

namespace pinna {
namespace {

// The memory of one scratch tensor. `first_use` and `last_use` are indices of ops, and bound the tensor's lifetime.
struct Allocation {
  size_t scratch = 0;
  int64_t bytes = 0;
  int64_t first_use = -1;
  int64_t last_use = -1;
  int64_t offset = 0;
};

// For each op, the allocations that have been placed so far and are live during that op.
using LiveAllocations = std::vector<std::vector<const Allocation*>>;

std::vector<Allocation> used_allocations(const Program& program) {
  std::vector<Allocation> allocations;
  for (const int64_t bytes : program.scratch_bytes()) {
    allocations.push_back({.scratch = allocations.size(), .bytes = round_up(bytes, Buffer::alignment)});
  }
  for (int64_t index = 0; index < std::ssize(program.ops()); ++index) {
    for (const Operand& operand : operands_of(program.ops()[index])) {
      if (operand.tensor.buffer) continue;
      Allocation& allocation = allocations[operand.tensor.scratch];
      if (allocation.first_use < 0) allocation.first_use = index;
      allocation.last_use = index;
    }
  }
  std::erase_if(allocations, [](const Allocation& allocation) { return allocation.first_use < 0; });
  return allocations;
}

// Returns the lowest offset at which the allocation overlaps none that is live at the same time.
int64_t lowest_gap(const Allocation& allocation, const LiveAllocations& live) {
  std::vector<const Allocation*> conflicts;
  for (int64_t op = allocation.first_use; op <= allocation.last_use; ++op) {
    conflicts.insert(conflicts.end(), live[op].begin(), live[op].end());
  }
  std::ranges::sort(conflicts, {}, &Allocation::offset);
  int64_t offset = 0;
  for (const Allocation* other : conflicts) {
    if (offset + allocation.bytes <= other->offset) break;
    offset = std::max(offset, other->offset + other->bytes);
  }
  return offset;
}

}  // namespace

// The plan is greedy by size: the largest tensors are placed first, and the small ones then fill the gaps.
MemoryPlan plan_memory(const Program& program) {
  std::vector<Allocation> allocations = used_allocations(program);
  std::ranges::stable_sort(allocations, std::greater{}, &Allocation::bytes);
  MemoryPlan plan{.offsets = std::vector<int64_t>(program.scratch_bytes().size())};
  LiveAllocations live(program.ops().size());
  for (Allocation& allocation : allocations) {
    allocation.offset = lowest_gap(allocation, live);
    for (int64_t op = allocation.first_use; op <= allocation.last_use; ++op) live[op].push_back(&allocation);
    plan.offsets[allocation.scratch] = allocation.offset;
    plan.bytes = std::max(plan.bytes, allocation.offset + allocation.bytes);
  }
  return plan;
}

}  // namespace pinna
