#include "compute/memory_plan.h"

#include <algorithm>

#include "compute/operands.h"
#include "core/integers.h"

namespace pinna {
namespace {

struct Block {
  size_t scratch = 0;
  int64_t bytes = 0;
  int64_t first_use = -1;
  int64_t last_use = -1;
  int64_t offset = 0;
};

std::vector<Block> used_blocks(const Program& program) {
  std::vector<Block> blocks;
  for (const int64_t bytes : program.scratch_bytes()) {
    blocks.push_back({.scratch = blocks.size(), .bytes = round_up(bytes, Buffer::alignment)});
  }
  for (int64_t index = 0; index < std::ssize(program.ops()); ++index) {
    for (const Operand& operand : operands_of(program.ops()[index])) {
      if (operand.tensor.buffer) continue;
      Block& block = blocks[operand.tensor.scratch];
      if (block.first_use < 0) block.first_use = index;
      block.last_use = index;
    }
  }
  std::erase_if(blocks, [](const Block& block) { return block.first_use < 0; });
  return blocks;
}

// `placed` is sorted by offset.
int64_t lowest_gap(const Block& block, const std::vector<Block>& placed) {
  int64_t offset = 0;
  for (const Block& other : placed) {
    if (other.last_use < block.first_use || block.last_use < other.first_use) continue;
    if (offset + block.bytes <= other.offset) break;
    offset = std::max(offset, other.offset + other.bytes);
  }
  return offset;
}

}  // namespace

// Largest first, each in the lowest gap: the small tensors then fill what the large ones leave.
MemoryPlan plan_memory(const Program& program) {
  std::vector<Block> blocks = used_blocks(program);
  std::ranges::stable_sort(blocks, std::greater{}, &Block::bytes);
  MemoryPlan plan{.offsets = std::vector<int64_t>(program.scratch_bytes().size())};
  std::vector<Block> placed;
  for (Block& block : blocks) {
    block.offset = lowest_gap(block, placed);
    placed.insert(std::ranges::upper_bound(placed, block.offset, {}, &Block::offset), block);
    plan.offsets[block.scratch] = block.offset;
    plan.bytes = std::max(plan.bytes, block.offset + block.bytes);
  }
  return plan;
}

}  // namespace pinna
