// Device memory. Small buffers are suballocated, because a driver may allow as few as 4096 allocations and is slow to
// make each one.
#pragma once

#include <map>
#include <mutex>

#include "backends/vulkan/context.h"
#include "compute/tensor.h"

namespace pinna::vulkan {

enum class MemoryUse { device, staging };

// One VkDeviceMemory, bound whole to one VkBuffer, from which any thread may take and release ranges.
class Allocation {
 public:
  Allocation(const Context& context, int64_t bytes, MemoryUse use);

  VkBuffer buffer() const { return *buffer_; }
  // Returns the host address of staging memory, and null for device memory.
  std::byte* mapped() const { return mapped_; }

  // Takes the first free range that is large enough and returns its offset, or returns nothing if there is none.
  std::optional<int64_t> take(int64_t bytes);
  void release(int64_t offset);

 private:
  Owned<VkDeviceMemory> memory_;
  Owned<VkBuffer> buffer_;
  std::byte* mapped_ = nullptr;
  std::mutex mutex_;
  // This maps the offset of each range in use to its size.
  std::map<int64_t, int64_t> taken_;
  int64_t bytes_;
};

class DeviceBuffer : public Buffer {
 public:
  DeviceBuffer(int64_t size, std::shared_ptr<Allocation> its_allocation, int64_t its_offset)
      : Buffer(size), allocation(std::move(its_allocation)), offset(its_offset) {}
  ~DeviceBuffer() override { allocation->release(offset); }

  const std::shared_ptr<Allocation> allocation;
  const int64_t offset;
};

struct Address {
  VkBuffer buffer = VK_NULL_HANDLE;
  int64_t offset = 0;
};

Address address_of(const Tensor& tensor, int64_t byte = 0);

// Any thread may allocate. An Allocation is freed when the last buffer in it is destroyed.
class Allocator {
 public:
  explicit Allocator(const Context& context) : context_(context) {}

  std::shared_ptr<Buffer> allocate(int64_t bytes);

 private:
  const Context& context_;
  std::mutex mutex_;
  std::vector<std::weak_ptr<Allocation>> shared_allocations_;
};

}  // namespace pinna::vulkan
