// Device memory. Small buffers share blocks, since a driver allows as few as 4096 allocations and is slow to make them.
#pragma once

#include <map>
#include <mutex>

#include "backends/vulkan/context.h"
#include "compute/tensor.h"

namespace pinna::vulkan {

enum class MemoryUse { device, staging };

// One allocation, bound whole to one VkBuffer. Ranges may be given back on any thread.
class Block {
 public:
  Block(const Context& context, int64_t bytes, MemoryUse use);

  VkBuffer buffer() const { return *buffer_; }
  // For staging only.
  std::byte* mapped() const { return mapped_; }

  // The offset of the first free range that is large enough.
  std::optional<int64_t> take(int64_t bytes);
  void give_back(int64_t offset);

 private:
  Owned<VkDeviceMemory> memory_;
  Owned<VkBuffer> buffer_;
  std::byte* mapped_ = nullptr;
  std::mutex mutex_;
  std::map<int64_t, int64_t> taken_;  // offsets and sizes
  int64_t bytes_;
};

class DeviceBuffer : public Buffer {
 public:
  DeviceBuffer(int64_t size, std::shared_ptr<Block> its_block, int64_t its_offset)
      : Buffer(size), block(std::move(its_block)), offset(its_offset) {}
  ~DeviceBuffer() override { block->give_back(offset); }

  const std::shared_ptr<Block> block;
  const int64_t offset;
};

struct Address {
  VkBuffer buffer = VK_NULL_HANDLE;
  int64_t offset = 0;
};

Address address_of(const Tensor& tensor, int64_t byte = 0);

// A block is freed with the last of its buffers.
class Allocator {
 public:
  explicit Allocator(const Context& context) : context_(context) {}

  std::shared_ptr<Buffer> allocate(int64_t bytes);

 private:
  const Context& context_;
  std::vector<std::weak_ptr<Block>> shared_blocks_;
};

}  // namespace pinna::vulkan
