#include "platform/parallel_for.h"

#include <algorithm>
#include <atomic>
#include <vector>

namespace pinna {

void parallel_for(ThreadPool& helpers, size_t count, size_t max_threads,
                  const std::function<void(size_t index)>& work) {
  std::atomic<size_t> next = 0;
  const auto take_indices = [&] {
    try {
      for (size_t index = next++; index < count; index = next++) work(index);
    } catch (...) {
      next = count;
      throw;
    }
  };
  const size_t threads = std::min<size_t>({count, max_threads, std::thread::hardware_concurrency()});
  std::vector<Task<void>> tasks;
  while (tasks.size() + 1 < threads) tasks.push_back(helpers.async(take_indices));
  take_indices();
  for (Task<void>& task : tasks) task.get();
}

}  // namespace pinna
