#include "backends/cpu/memory.h"

#include <algorithm>

#include "core/error.h"
#include "core/integers.h"
#include "platform/pages.h"

namespace pinna::cpu {
namespace {

// A buffer of this size or more bypasses the heap, so that freeing it returns its pages to the system at once.
constexpr int64_t min_mapped_bytes = 1 << 20;
constexpr int64_t slab_bytes = 32 << 20;
constexpr std::align_val_t heap_alignment{Buffer::alignment};

}  // namespace

Memory::Memory(int64_t size)
    : Buffer(size),
      data_(static_cast<std::byte*>(size >= min_mapped_bytes ? map_pages(size)
                                                             : operator new(size, heap_alignment, std::nothrow))) {
  if (data_ == nullptr) fail(ErrorCode::out_of_memory, "the system refused ", size, " bytes of memory");
}

Memory::~Memory() {
  if (bytes >= min_mapped_bytes) {
    unmap_pages(data_, bytes);
  } else {
    operator delete(data_, heap_alignment);
  }
}

std::shared_ptr<std::byte> SlabAllocator::allocate(int64_t bytes) {
  std::shared_ptr<Memory> slab = current_slab_.lock();
  if (!slab || used_bytes_ + bytes > slab->bytes) {
    slab = std::make_shared<Memory>(std::max(bytes, slab_bytes));
    current_slab_ = slab;
    used_bytes_ = 0;
  }
  std::byte* start = slab->data() + used_bytes_;
  used_bytes_ += round_up(bytes, cache_line);
  return {slab, start};
}

}  // namespace pinna::cpu
