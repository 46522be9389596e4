#include "platform/thread_team.h"

#include <exception>

#include "platform/thread.h"

namespace pinna {
namespace {

using namespace std::chrono_literals;

// Waking a sleeper takes about as long as a decoder's op, so the gaps between ops are spun through.
constexpr auto spin_time = 50us;
// Between steps the gaps are longer. A worker waits those out too, but gives its core to whoever wants it.
constexpr auto yield_time = 500us;
// Even at a low priority, a thread keeps its core for milliseconds at a time unless it offers it.
constexpr auto offer_interval = 200us;

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// Whether the condition came true in time.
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
void ThreadTeam::Bell::sleep_until(Condition condition) {
  std::unique_lock lock(mutex);
  ++sleepers;
  rung.wait(lock, condition);
  --sleepers;
}

void ThreadTeam::Bell::ring() {
  if (sleepers == 0) return;
  // A sleeper holds the mutex from its last look at the condition until it waits.
  mutex.lock();
  mutex.unlock();
  rung.notify_all();
}

ThreadTeam::ThreadTeam(int threads, bool workers_give_way) {
  workers_.reserve(threads);
  for (int thread = 1; thread < threads; ++thread) {
    try {
      workers_.push_back(start_thread([this, thread, workers_give_way] { serve(thread, workers_give_way); }));
    } catch (const std::exception&) {
      break;
    }
  }
}

ThreadTeam::~ThreadTeam() {
  closing_ = true;
  started_.ring();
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
  started_.ring();
  take_tiles(0);
  const auto done = [this] { return unfinished_ == 0; };
  if (!poll(spin_time, relax, done)) finished_.sleep_until(done);
}

void ThreadTeam::serve(int thread, bool gives_way) {
  if (gives_way) lower_thread_priority();
  auto next_offer = gives_way ? std::optional(Clock::now()) : std::nullopt;
  const auto wanted = [this] { return unclaimed_ > 0 || closing_; };
  while (!closing_) {
    if (!poll(spin_time, relax, wanted) && !poll(yield_time, std::this_thread::yield, wanted)) {
      started_.sleep_until(wanted);
    }
    take_tiles(thread, next_offer);
    if (next_offer && Clock::now() > *next_offer) {
      std::this_thread::yield();
      next_offer = Clock::now() + offer_interval;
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
  if (taken > 0 && unfinished_.fetch_sub(taken) == taken) finished_.ring();
}

}  // namespace pinna
