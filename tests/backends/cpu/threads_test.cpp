#include <doctest/doctest.h>

#include <array>

#include "platform/cpu_features.h"
#include "platform/thread_priority.h"
#include "platform/thread_team.h"
#include "support/temporary_folder.h"

#if defined(__linux__)
#include <sched.h>
#endif

namespace pinna::test {
namespace {

// This polls instead of using std::latch, which can miss its wake-up in MinGW's GCC 12.
void await_count(const std::atomic<int>& count, int wanted) {
  while (count < wanted) std::this_thread::sleep_for(std::chrono::microseconds(100));
}

}  // namespace

TEST_CASE("a team does each tile once, and gives no thread's number to two tiles at a time") {
  for (const int threads : {1, 2, 7}) {
    ThreadTeam team(threads, threads > 2);
    std::vector<std::atomic<int>> busy(team.size());
    std::atomic<int> clashes = 0;
    for (int round = 0; round < 300; ++round) {
      std::vector<int> visits(round % 23);
      team.run(std::ssize(visits), [&](int64_t tile, int thread) {
        clashes += busy.at(thread)++;
        ++visits.at(tile);
        --busy.at(thread);
      });
      CHECK(visits == std::vector(visits.size(), 1));
    }
    CHECK(clashes == 0);
  }
}

TEST_CASE("workers that have gone to sleep come back, and so does their caller") {
  ThreadTeam team(3, true);
  for (int round = 0; round < 3; ++round) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    std::atomic<int> arrived = 0;
    std::atomic<int> done = 0;
    team.run(team.size(), [&](int64_t, int thread) {
      ++arrived;
      await_count(arrived, team.size());
      if (thread != 0) std::this_thread::sleep_for(std::chrono::milliseconds(5));
      ++done;
    });
    CHECK(done == 3);
  }
}

TEST_CASE("workers that give way have a low priority, and their caller keeps its own") {
  const bool callers = has_low_priority();
  ThreadTeam team(2, true);
  std::atomic<int> arrived = 0;
  std::array<bool, 2> low{};
  team.run(2, [&](int64_t, int thread) {
    ++arrived;
    await_count(arrived, 2);
    low.at(thread) = has_low_priority();
  });
  CHECK(low == std::array{callers, true});
}

TEST_CASE("a thread that is held up keeps no other tile waiting") {
  constexpr int tiles = 50;
  ThreadTeam team(2, false);
  std::atomic<int> done = 0;
  team.run(tiles, [&](int64_t tile, int) {
    if (tile == 0) await_count(done, tiles - 1);
    ++done;
  });
  CHECK(done == tiles);
}

#if defined(_WIN32)

// Every cancellable wait destroys a std::stop_callback that may be running. If the standard library's semaphore can
// miss a wake-up, this test hangs within a few thousand rounds.
TEST_CASE("a stop callback can be destroyed while it runs") {
  for (int round = 0; round < 10000; ++round) {
    std::stop_source source;
    std::atomic<int> steps = 0;
    const int length = 1 + round % 2000;
    std::jthread canceller;
    {
      const std::stop_callback callback(source.get_token(), [&] {
        while (++steps < length) continue;
      });
      canceller = std::jthread([&] { source.request_stop(); });
      while (steps == 0) std::this_thread::yield();
    }
    REQUIRE(steps == length);
  }
}

#endif

#if defined(__linux__)

TEST_CASE("the tightest control group sets the quota") {
  const TemporaryFolder root;
  const auto write = [&](const std::string& name, const char* text) {
    std::filesystem::create_directories(std::filesystem::path(root.path(name)).parent_path());
    root.write(name, text);
  };
  CHECK(cpu_quota(root.path()) == 0);

  SUBCASE("version 2") {
    write("proc/self/cgroup", "0::/pod/app\n");
    write("sys/fs/cgroup/pod/app/cpu.max", "max 100000\n");
    CHECK(cpu_quota(root.path()) == 0);
    write("sys/fs/cgroup/pod/app/cpu.max", "800000 100000\n");
    write("sys/fs/cgroup/pod/cpu.max", "250000 100000\n");
    CHECK(cpu_quota(root.path()) == 3);
  }
  SUBCASE("version 1, in a container that sees its own group as the root") {
    write("proc/self/cgroup", "5:memory:/docker/1\n4:cpu,cpuacct:/docker/1\n");
    write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    CHECK(cpu_quota(root.path()) == 0);
    write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
    CHECK(cpu_quota(root.path()) == 1);
  }
}

TEST_CASE("the default thread count follows the process's affinity") {
  cpu_set_t before;
  REQUIRE(sched_getaffinity(0, sizeof before, &before) == 0);
  CHECK(default_thread_count() <= CPU_COUNT(&before));
  cpu_set_t one{};
  const int current = sched_getcpu();
  CPU_SET(current, &one);
  REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
  CHECK(default_thread_count() == 1);
  sched_setaffinity(0, sizeof before, &before);
}

#endif

}  // namespace pinna::test
