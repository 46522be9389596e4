// How a back end begins a wait for its GPU. A driver's own wait either occupies a core, or wakes the thread so late
// that the GPU runs out of work. So a wait first polls between short naps, and only a long one is left to the driver.
#pragma once

#include <array>
#include <chrono>
#include <functional>

namespace pinna {

enum class GpuWait {
  for_all,      // The GPU idles until the waiting thread goes on.
  for_earlier,  // The GPU has more work queued.
};

// Even a nap ends late enough to cost a short pass several percent. But programs are replayed, so a wait for the same
// work lasts about as long as it did before, and the poller stays awake only around that time.
//
// Only one thread may use a poller at a time.
class GpuPoller {
 public:
  // Names the work that was submitted last, by any value that stays the same when it is replayed.
  void submitted(const void* work);

  // Returns when `is_done` does, or when the rest of the wait should be the driver's.
  void poll(GpuWait wait, const std::function<bool()>& is_done);

 private:
  using Clock = std::chrono::steady_clock;

  struct History {
    const void* work = nullptr;
    Clock::duration duration{};  // This is how long the last wait for the work was polled.
  };

  std::array<History, 64> histories_{};
  bool has_new_work_ = false;
};

}  // namespace pinna
