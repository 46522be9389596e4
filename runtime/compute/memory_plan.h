// Where a program's scratch tensors lie in one buffer. Two share memory only if no op falls in both their lives.
#pragma once

#include <vector>

#include "compute/program.h"

namespace pinna {

struct MemoryPlan {
  std::vector<int64_t> offsets;  // for each scratch tensor, a multiple of Buffer::alignment
  int64_t bytes = 0;
};

MemoryPlan plan_memory(const Program& program);

}  // namespace pinna
