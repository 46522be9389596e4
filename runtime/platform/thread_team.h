// A team of threads that runs parallel loops, one loop at a time. One iteration of a loop is called a tile.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

namespace pinna {

// Threads claim tiles one by one from a shared counter, and a loop ends when its tiles are done, without a barrier. A
// worker that the system has preempted therefore delays only the tile that it holds. Idle workers spin briefly and
// then sleep.
class ThreadTeam {
 public:
  // The body of a loop, which must not throw. `thread` is below size(), and concurrent calls never get the same value,
  // so it can index per-thread scratch memory.
  using Work = std::function<void(int64_t tile, int thread)>;

  // The caller of `run` counts as one of the threads. If the system refuses some, the team is smaller.
  // With `workers_yield`, the workers have a low priority and yield their cores to other threads between tiles.
  ThreadTeam(int threads, bool workers_yield);
  ~ThreadTeam();
  ThreadTeam(const ThreadTeam&) = delete;
  ThreadTeam& operator=(const ThreadTeam&) = delete;

  int size() const { return static_cast<int>(workers_.size()) + 1; }

  // Runs tiles 0 to `tiles` - 1, starting them in that order, and returns when all are done. Only one thread at a time
  // may call this.
  void run(int64_t tiles, const Work& work);

 private:
  // Lets threads sleep until a condition on the team's atomics holds. If nobody sleeps, `notify` costs one atomic load.
  struct WaitList {
    std::mutex mutex;
    std::condition_variable woken;
    std::atomic<int> sleepers = 0;

    template <class Condition>
    void sleep_until(Condition condition);
    void notify();
  };

  using Clock = std::chrono::steady_clock;

  void serve(int thread, bool yields);
  // Claims and runs tiles until none are left or, after any tile, the deadline has passed.
  void take_tiles(int thread, std::optional<Clock::time_point> deadline = {});

  static constexpr size_t cache_line = 64;

  // A thread reads `work_` and `tiles_` only while it holds a tile, when they cannot change.
  alignas(cache_line) std::atomic<int64_t> unclaimed_ = 0;
  const Work* work_ = nullptr;
  int64_t tiles_ = 0;
  std::atomic<bool> closing_ = false;
  alignas(cache_line) std::atomic<int64_t> unfinished_ = 0;
  alignas(cache_line) WaitList started_;
  WaitList finished_;
  std::vector<std::jthread> workers_;
};

}  // namespace pinna
