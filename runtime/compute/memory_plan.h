// Places a program's scratch tensors in one buffer. Two tensors share memory only if their lifetimes do not overlap.
#pragma once

#include <vector>

#include "compute/program.h"

namespace pinna {

struct MemoryPlan {
  // Each scratch tensor's offset in bytes, which is a multiple of Buffer::alignment.
  std::vector<int64_t> offsets;
  int64_t bytes = 0;
};

MemoryPlan plan_memory(const Program& program);

}  // namespace pinna
