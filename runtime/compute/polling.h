// How a back end begins a wait for its GPU. A driver's own wait either occupies a core, or wakes the thread so late
// that the GPU runs out of work. So a wait first polls between short naps, and only a long one is left to the driver.
#pragma once

#include <chrono>

#include "platform/thread.h"

namespace pinna {

enum class GpuWait {
  for_all,      // The GPU idles until the waiting thread goes on, so the first polls have no naps between them.
  for_earlier,  // The GPU has more work queued.
};

// Returns when `is_done` does, or when the rest of the wait should be the driver's.
template <class IsDone>
void poll_gpu(GpuWait wait, const IsDone& is_done) {
  constexpr std::chrono::microseconds spinning_time{100};
  constexpr std::chrono::microseconds napping_time{4000};
  const auto start = std::chrono::steady_clock::now();
  while (!is_done()) {
    const auto waited = std::chrono::steady_clock::now() - start;
    if (wait == GpuWait::for_all && waited < spinning_time) continue;
    if (waited > napping_time || !nap()) return;
  }
}

}  // namespace pinna
