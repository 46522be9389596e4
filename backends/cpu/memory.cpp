#include "backends/cpu/memory.h"

#include <algorithm>

#include "core/error.h"
#include "core/integers.h"

#if defined(_WIN32)
#include <windows.h>
#else
#include <sys/mman.h>
#endif

namespace pinna::cpu {
namespace {

// From this size on, memory comes straight from the system and goes straight back.
constexpr int64_t mapped_bytes = 1 << 20;
constexpr int64_t slab_bytes = 32 << 20;
constexpr std::align_val_t heap_alignment{Buffer::alignment};

void* map_pages(int64_t bytes) {
#if defined(_WIN32)
  return VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
#else
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return nullptr;
#if defined(MADV_HUGEPAGE)
  madvise(pages, bytes, MADV_HUGEPAGE);
#endif
  return pages;
#endif
}

void unmap_pages(void* pages, [[maybe_unused]] int64_t bytes) {
#if defined(_WIN32)
  VirtualFree(pages, 0, MEM_RELEASE);
#else
  munmap(pages, bytes);
#endif
}

}  // namespace

Memory::Memory(int64_t size)
    : Buffer(size),
      data_(static_cast<std::byte*>(size >= mapped_bytes ? map_pages(size)
                                                         : operator new(size, heap_alignment, std::nothrow))) {
  if (data_ == nullptr) fail(ErrorCode::out_of_memory, "the system refused ", size, " bytes of memory");
}

Memory::~Memory() {
  if (bytes >= mapped_bytes) {
    unmap_pages(data_, bytes);
  } else {
    operator delete(data_, heap_alignment);
  }
}

std::shared_ptr<std::byte> Slabs::take(int64_t bytes) {
  std::shared_ptr<Memory> slab = open_.lock();
  if (!slab || used_ + bytes > slab->bytes) {
    slab = std::make_shared<Memory>(std::max(bytes, slab_bytes));
    open_ = slab;
    used_ = 0;
  }
  std::byte* piece = slab->data() + used_;
  used_ += round_up(bytes, cache_line);
  return {slab, piece};
}

}  // namespace pinna::cpu
