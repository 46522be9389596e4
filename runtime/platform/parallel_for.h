// Shares the iterations of a loop among pooled threads.
#pragma once

#include "platform/thread_pool.h"

namespace pinna {

// Calls `work` with each index below `count`, on up to `max_threads` threads, of which the caller's is one. No more
// threads are used than the machine has. After a failure no further index is begun, and the failure is rethrown.
void parallel_for(ThreadPool& helpers, size_t count, size_t max_threads, const std::function<void(size_t index)>& work);

}  // namespace pinna
