#include "backends/vulkan/memory.h"

#include <algorithm>

#include "core/integers.h"

namespace pinna::vulkan {
namespace {

constexpr int64_t shared_allocation_bytes = int64_t{32} << 20;
constexpr int64_t largest_shared_buffer = shared_allocation_bytes / 4;

// Returns the memory types to try, best first. Vulkan has drivers list the simpler and faster types first. A discrete
// GPU gets only its own memory, because a model would crawl in the host's.
std::vector<uint32_t> memory_types_for(const Adapter& adapter, uint32_t allowed, MemoryUse use) {
  constexpr VkMemoryPropertyFlags mappable = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  constexpr VkMemoryPropertyFlags local = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  constexpr VkMemoryPropertyFlags cached = VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
  // Every other property needs a feature that Pinna does not enable.
  constexpr VkMemoryPropertyFlags ordinary = mappable | local | cached;
  const bool staging = use == MemoryUse::staging;
  const VkMemoryPropertyFlags wished = staging ? cached : local;
  VkMemoryPropertyFlags needed = staging ? mappable : 0;
  if (!staging && adapter.info.kind == DeviceKind::discrete_gpu) needed = local;

  const auto flags_of = [&](uint32_t type) { return adapter.memory.memoryTypes[type].propertyFlags; };
  std::vector<uint32_t> types;
  for (uint32_t type = 0; type < adapter.memory.memoryTypeCount; ++type) {
    const bool suits = (flags_of(type) & needed) == needed && (flags_of(type) & ~ordinary) == 0;
    if (suits && (allowed >> type & 1) != 0) types.push_back(type);
  }
  std::ranges::stable_partition(types, [&](uint32_t type) { return (flags_of(type) & wished) != 0; });
  return types;
}

Owned<VkDeviceMemory> allocate_memory(const Context& context, const VkMemoryRequirements& needs, MemoryUse use) {
  VkResult result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
  VkDeviceMemory memory = VK_NULL_HANDLE;
  for (const uint32_t type : memory_types_for(context.adapter, needs.memoryTypeBits, use)) {
    const VkPhysicalDeviceMemoryProperties& properties = context.adapter.memory;
    if (needs.size > properties.memoryHeaps[properties.memoryTypes[type].heapIndex].size) continue;
    const VkMemoryAllocateInfo info{
        .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, .allocationSize = needs.size, .memoryTypeIndex = type};
    result = context.vkAllocateMemory(context.device, &info, nullptr, &memory);
    if (result != VK_ERROR_OUT_OF_DEVICE_MEMORY) break;
  }
  check(result, concat("allocate ", needs.size, " bytes").c_str());
  return {context.device, memory, context.vkFreeMemory};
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
  memory_ = allocate_memory(context, needs, use);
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
