#include "platform/thread_team.h"

#include <exception>

#include "platform/thread.h"

namespace pinna {
namespace {

using namespace std::chrono_literals;

// An idle thread first spins for this long. That covers the gap between two ops of a decoder, each of which takes only
// about as long as waking a sleeping thread.
constexpr auto spin_time = 50us;
// An idle worker then polls for this long with sched_yield, which covers the longer gap between two decoding steps.
constexpr auto yield_time = 500us;
// A busy low-priority worker yields this often, because the scheduler would let it keep its core for milliseconds.
constexpr auto yield_interval = 200us;

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// Tests the condition, calling `pause` between tests, and returns whether it came true within `limit`.
template <class Condition>
bool poll(std::chrono::microseconds limit, void (*pause)(), Condition condition) {
  if (condition()) return true;
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    pause();
  }
  return true;
}

}  // namespace

template <class Condition>
void ThreadTeam::WaitList::sleep_until(Condition condition) {
  std::unique_lock lock(mutex);
  ++sleepers;
  woken.wait(lock, condition);
  --sleepers;
}

void ThreadTeam::WaitList::notify() {
  if (sleepers == 0) return;
  // A sleeper holds the mutex from its last test of the condition until it waits. Taking the mutex here therefore keeps
  // the notification from falling between the two and being lost.
  mutex.lock();
  mutex.unlock();
  woken.notify_all();
}

ThreadTeam::ThreadTeam(int threads, bool workers_yield) {
  workers_.reserve(threads);
  for (int thread = 1; thread < threads; ++thread) {
    try {
      workers_.push_back(start_thread([this, thread, workers_yield] { serve(thread, workers_yield); }));
    } catch (const std::exception&) {
      break;
    }
  }
}

ThreadTeam::~ThreadTeam() {
  closing_ = true;
  started_.notify();
  for (std::jthread& worker : workers_) worker.join();
}

void ThreadTeam::run(int64_t tiles, const Work& work) {
  if (tiles <= 1 || workers_.empty()) {
    for (int64_t tile = 0; tile < tiles; ++tile) work(tile, 0);
    return;
  }
  work_ = &work;
  tiles_ = tiles;
  unfinished_ = tiles;
  unclaimed_ = tiles;
  started_.notify();
  take_tiles(0);
  const auto done = [this] { return unfinished_ == 0; };
  if (!poll(spin_time, relax, done)) finished_.sleep_until(done);
}

void ThreadTeam::serve(int thread, bool yields) {
  if (yields) lower_thread_priority();
  auto next_yield = yields ? std::optional(Clock::now()) : std::nullopt;
  const auto wanted = [this] { return unclaimed_ > 0 || closing_; };
  while (!closing_) {
    if (!poll(spin_time, relax, wanted) && !poll(yield_time, std::this_thread::yield, wanted)) {
      started_.sleep_until(wanted);
    }
    take_tiles(thread, next_yield);
    if (next_yield && Clock::now() > *next_yield) {
      std::this_thread::yield();
      next_yield = Clock::now() + yield_interval;
    }
  }
}

void ThreadTeam::take_tiles(int thread, std::optional<Clock::time_point> deadline) {
  int64_t taken = 0;
  for (int64_t left = unclaimed_; left > 0;) {
    if (!unclaimed_.compare_exchange_weak(left, left - 1)) continue;
    (*work_)(tiles_ - left, thread);
    ++taken;
    if (deadline && Clock::now() > *deadline) break;
    left = unclaimed_;
  }
  if (taken > 0 && unfinished_.fetch_sub(taken) == taken) finished_.notify();
}

}  // namespace pinna
