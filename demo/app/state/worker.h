// A thread that runs short tasks in order. It is for work that is quick, but could still hold up a frame.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>
#include <type_traits>
#include <utility>

namespace pinna::demo {

template <class Result>
bool is_ready(const std::future<Result>& result) {
  return result.valid() && result.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

// The destructor waits until every queued task has run.
class Worker {
 public:
  // Queues `work`. Whatever it has captured is destroyed on the worker thread too, not when the future is.
  template <class Work>
  std::future<std::invoke_result_t<Work>> run(Work work) {
    std::packaged_task<std::invoke_result_t<Work>()> task([work = std::move(work)]() mutable {
      const Work taken = std::move(work);
      return taken();
    });
    auto result = task.get_future();
    add(std::packaged_task<void()>(std::move(task)));
    return result;
  }

  // Destroys `owner` on the worker thread. This is for objects whose destructor frees much memory, or waits for a
  // thread or a device.
  template <class Owner>
  void discard(Owner owner) {
    run([owner = std::move(owner)] {});
  }

 private:
  void add(std::packaged_task<void()> task);
  void work_off(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any added_;
  std::deque<std::packaged_task<void()>> tasks_;
  std::jthread thread_{[this](const std::stop_token& stop) { work_off(stop); }};
};

}  // namespace pinna::demo
