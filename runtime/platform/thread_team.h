// Threads that share out the tiles of one loop after another.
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

// Tiles are claimed one by one, and a loop waits for its tiles, not for the threads. So a worker that the system has
// set aside delays at most the tile that it holds. Idle workers spin briefly and then sleep.
class ThreadTeam {
 public:
  // Must not throw. `thread` is below size(), and no two calls that overlap have the same.
  using Work = std::function<void(int64_t tile, int thread)>;

  // The caller of `run` counts as one of the threads. If the system refuses some, the team is smaller.
  // Workers that give way have a low priority, and offer their cores to other threads between tiles.
  ThreadTeam(int threads, bool workers_give_way);
  ~ThreadTeam();
  ThreadTeam(const ThreadTeam&) = delete;
  ThreadTeam& operator=(const ThreadTeam&) = delete;

  int size() const { return static_cast<int>(workers_.size()) + 1; }

  // Does tiles 0 to `tiles` - 1, starting them in that order, and returns once all are done. One caller at a time.
  void run(int64_t tiles, const Work& work);

 private:
  // Where threads sleep until a condition on the team's atomics holds. Waking nobody costs one load.
  struct Bell {
    std::mutex mutex;
    std::condition_variable rung;
    std::atomic<int> sleepers = 0;

    template <class Condition>
    void sleep_until(Condition condition);
    void ring();
  };

  using Clock = std::chrono::steady_clock;

  void serve(int thread, bool gives_way);
  // Until there are none left, or until the tile that ends after the deadline.
  void take_tiles(int thread, std::optional<Clock::time_point> deadline = {});

  static constexpr size_t cache_line = 64;

  // A thread reads `work_` and `tiles_` only while it holds a tile, when they cannot change.
  alignas(cache_line) std::atomic<int64_t> unclaimed_ = 0;
  const Work* work_ = nullptr;
  int64_t tiles_ = 0;
  std::atomic<bool> closing_ = false;
  alignas(cache_line) std::atomic<int64_t> unfinished_ = 0;
  alignas(cache_line) Bell started_;
  Bell finished_;
  std::vector<std::jthread> workers_;
};

}  // namespace pinna
