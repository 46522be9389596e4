// Memory that comes directly from the operating system, bypassing the heap.
#pragma once

#include <cstdint>

namespace pinna {

// Returns `bytes` of page-aligned memory, or null if the system refuses. A page becomes resident only when it is first
// touched. On Linux the range is marked for transparent huge pages.
void* map_pages(int64_t bytes);

// Returns memory to the system. The arguments are the result and the size of one call to map_pages.
void unmap_pages(void* pages, int64_t bytes);

}  // namespace pinna
