// A pool that keeps its idle threads for later work. All code that calls a device runs on pooled threads, because
// NVIDIA's Vulkan driver keeps about 300 bytes for every thread that has ever called it.
#pragma once

#include <condition_variable>
#include <functional>
#include <future>
#include <list>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include "platform/thread.h"

namespace pinna {

// The future result of pooled work. The destructor waits for the work, which may therefore refer to the local variables
// of the function that started it.
template <class Result>
class Task {
 public:
  Task(std::unique_ptr<std::packaged_task<Result()>> work, std::future<void> ended)
      : work_(std::move(work)), ended_(std::move(ended)) {}
  Task(Task&&) noexcept = default;
  Task& operator=(Task&&) = delete;
  ~Task() {
    if (ended_.valid()) ended_.wait();
  }

  bool has_ended() const { return ended_.wait_for(std::chrono::seconds(0)) == std::future_status::ready; }

  // Waits for the work, and returns its result or rethrows its exception. This may be called only once.
  Result get() {
    ended_.get();
    return std::exchange(work_, nullptr)->get_future().get();
  }

 private:
  // The task alone owns the work and its outcome, so the pooled thread frees neither while the caller goes on.
  std::unique_ptr<std::packaged_task<Result()>> work_;
  std::future<void> ended_;
};

// Work never waits for a free thread: if all threads are busy, the pool starts another, and it never shrinks.
class ThreadPool {
 public:
  ThreadPool() = default;
  // Waits for all work, including any that the running work starts in the meantime.
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  // Runs `work`, which must not throw, on a pooled thread. If `start` itself throws, the work will not run.
  void start(std::function<void()> work);

  // Runs `work` on a pooled thread. If the caller has a low priority, that thread gets one too.
  template <class Work>
  Task<std::invoke_result_t<Work>> async(Work work) {
    using Result = std::invoke_result_t<Work>;
    auto packaged = std::make_unique<std::packaged_task<Result()>>(at_own_priority(std::move(work)));
    const auto ending = std::make_shared<std::promise<void>>();
    std::future<void> ended = ending->get_future();
    start([run = packaged.get(), ending] {
      (*run)();
      ending->set_value();
    });
    return Task<Result>(std::move(packaged), std::move(ended));
  }

 private:
  void serve();

  std::mutex mutex_;
  std::condition_variable work_arrived_;
  std::condition_variable work_ended_;
  std::list<std::function<void()>> untaken_;
  size_t unfinished_ = 0;  // This counts queued and running work, and never exceeds the number of threads.
  bool closing_ = false;
  std::list<std::jthread> threads_;
};

}  // namespace pinna
