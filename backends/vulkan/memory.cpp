#include "backends/vulkan/memory.h"

#include <algorithm>

#include "core/integers.h"

namespace pinna::vulkan {
namespace {

constexpr int64_t shared_allocation_bytes = int64_t{32} << 20;
constexpr int64_t largest_shared_buffer = shared_allocation_bytes / 4;

// Returns the first suitable memory type, because Vulkan has drivers list the simpler and faster types first.
uint32_t choose_memory_type(const VkPhysicalDeviceMemoryProperties& memory, uint32_t allowed, MemoryUse use) {
  constexpr VkMemoryPropertyFlags mappable = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  const bool staging = use == MemoryUse::staging;
  const VkMemoryPropertyFlags needed = staging ? mappable : 0;
  const VkMemoryPropertyFlags wished =
      staging ? VK_MEMORY_PROPERTY_HOST_CACHED_BIT : VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  for (const VkMemoryPropertyFlags flags : {needed | wished, needed}) {
    for (uint32_t type = 0; type < memory.memoryTypeCount; ++type) {
      if ((allowed >> type & 1) != 0 && (memory.memoryTypes[type].propertyFlags & flags) == flags) return type;
    }
  }
  fail(ErrorCode::device, "the Vulkan device has no memory for buffers");
}

}  // namespace

Allocation::Allocation(const Context& context, int64_t bytes, MemoryUse use) : bytes_(bytes) {
  buffer_ = context.create(context.vkCreateBuffer, context.vkDestroyBuffer,
                           {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                            .size = static_cast<VkDeviceSize>(bytes),
                            .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                     VK_BUFFER_USAGE_TRANSFER_DST_BIT},
                           "create a buffer");
  VkMemoryRequirements needs{};
  context.vkGetBufferMemoryRequirements(context.device, *buffer_, &needs);
  memory_ = context.create(context.vkAllocateMemory, context.vkFreeMemory,
                           {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                            .allocationSize = needs.size,
                            .memoryTypeIndex = choose_memory_type(context.adapter.memory, needs.memoryTypeBits, use)},
                           concat("allocate ", bytes, " bytes").c_str());
  check(context.vkBindBufferMemory(context.device, *buffer_, *memory_, 0), "bind a buffer");
  if (use == MemoryUse::staging) {
    void* mapped = nullptr;
    check(context.vkMapMemory(context.device, *memory_, 0, VK_WHOLE_SIZE, 0, &mapped), "map memory");
    mapped_ = static_cast<std::byte*>(mapped);
  }
}

std::optional<int64_t> Allocation::take(int64_t bytes) {
  const std::lock_guard lock(mutex_);
  int64_t start = 0;
  for (const auto& [offset, size] : taken_) {
    if (start + bytes <= offset) break;
    start = offset + size;
  }
  if (start + bytes > bytes_) return {};
  taken_[start] = bytes;
  return start;
}

void Allocation::release(int64_t offset) {
  const std::lock_guard lock(mutex_);
  taken_.erase(offset);
}

Address address_of(const Tensor& tensor, int64_t byte) {
  const auto& buffer = static_cast<const DeviceBuffer&>(*tensor.buffer);
  return {buffer.allocation->buffer(), buffer.offset + tensor.offset + byte};
}

std::shared_ptr<Buffer> Allocator::allocate(int64_t bytes) {
  const DeviceInfo& info = context_.adapter.info;
  if (bytes > info.memory_bytes) {
    fail(ErrorCode::out_of_memory, "a buffer of ", bytes, " bytes is larger than the memory of ", info.name);
  }
  const int64_t size = round_up(std::max<int64_t>(bytes, 1), Buffer::alignment);
  if (size > context_.target.limits.allocation_bytes) {
    fail(ErrorCode::limit, "a buffer of ", bytes, " bytes is past the limit of ",
         context_.target.limits.allocation_bytes, " that Vulkan has on ", info.name);
  }
  if (size > largest_shared_buffer) {
    return std::make_shared<DeviceBuffer>(bytes, std::make_shared<Allocation>(context_, size, MemoryUse::device), 0);
  }
  const std::lock_guard lock(mutex_);
  std::erase_if(shared_allocations_, [](const std::weak_ptr<Allocation>& allocation) { return allocation.expired(); });
  for (const std::weak_ptr<Allocation>& candidate : shared_allocations_) {
    const std::shared_ptr<Allocation> allocation = candidate.lock();
    if (const auto offset = allocation ? allocation->take(size) : std::nullopt) {
      return std::make_shared<DeviceBuffer>(bytes, allocation, *offset);
    }
  }
  const auto allocation = std::make_shared<Allocation>(context_, shared_allocation_bytes, MemoryUse::device);
  shared_allocations_.push_back(allocation);
  return std::make_shared<DeviceBuffer>(bytes, allocation, *allocation->take(size));
}

}  // namespace pinna::vulkan
