// The only place where Pinna starts a thread, so that no thread inherits the app's signal mask or floating-point mode.
#pragma once

#include <functional>
#include <future>
#include <thread>

#include "platform/thread_priority.h"

namespace pinna {

// Sleeps for some tens of microseconds, or returns false at once on a system whose timers are too coarse for that.
bool nap();

// Calls `spawn`, which creates a thread, with asynchronous signals blocked and the default floating-point environment.
// A thread inherits both from its creator, so they hold from its first instruction. The caller's own are then restored.
void spawn_isolated(const std::function<void()>& spawn);

// Starts a thread that runs `work`, which may take the thread's std::stop_token. If the caller has a low priority, so
// has the new thread. Throws std::system_error if the system refuses a thread.
template <class Work>
std::jthread start_thread(Work work) {
  auto body = at_own_priority([work = std::move(work)]([[maybe_unused]] const std::stop_token& stop) mutable {
    if constexpr (std::is_invocable_v<Work&, const std::stop_token&>) {
      work(stop);
    } else {
      work();
    }
  });
  std::jthread thread;
  spawn_isolated([&] { thread = std::jthread(std::move(body)); });
  return thread;
}

// Like start_thread, for work that has a result. As with std::async, the future's destructor waits for the work.
template <class Work>
std::future<std::invoke_result_t<Work>> start_async(Work work) {
  std::future<std::invoke_result_t<Work>> result;
  spawn_isolated([&] { result = std::async(std::launch::async, at_own_priority(std::move(work))); });
  return result;
}

}  // namespace pinna
