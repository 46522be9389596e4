#include "platform/thread_pool.h"

#include <doctest/doctest.h>

#include <atomic>
#include <stdexcept>
#include <vector>

#include "platform/parallel_for.h"

namespace pinna::test {

TEST_CASE("a pool uses its threads again") {
  ThreadPool pool;
  int new_threads = 0;
  for (int round = 0; round < 100; ++round) {
    const auto is_new = [] {
      thread_local bool used = false;
      return !std::exchange(used, true);
    };
    new_threads += pool.async(is_new).get();
    // A thread returns to the pool only just after its result has become available.
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  CHECK(new_threads < 20);
}

TEST_CASE("a pool's work never waits for a thread") {
  ThreadPool pool;
  const auto inner = [] { return 7; };
  CHECK(pool.async([&] { return pool.async(inner).get(); }).get() == 7);
}

TEST_CASE("a task passes on its failure, and is waited for if it is dropped") {
  ThreadPool pool;
  CHECK_THROWS_WITH(pool.async([] { throw std::runtime_error("failed"); }).get(), "failed");
  std::atomic<bool> done = false;
  pool.async([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    done = true;
  });
  CHECK(done);
}

TEST_CASE("a parallel loop takes each index once, and passes a failure on") {
  ThreadPool pool;
  std::vector<int> visits(100);
  parallel_for(pool, visits.size(), 4, [&](size_t index) { ++visits[index]; });
  CHECK(visits == std::vector<int>(100, 1));
  const auto fail_at_seven = [](size_t index) {
    if (index == 7) throw std::runtime_error("failed");
  };
  CHECK_THROWS_WITH(parallel_for(pool, 100, 4, fail_at_seven), "failed");
}

}  // namespace pinna::test
