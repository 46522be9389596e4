// Threads that are kept, asleep, for later work. Whatever gives a device work runs on one, since NVIDIA's Vulkan driver
// keeps about 300 bytes for every thread that has ever called it.
#pragma once

#include <condition_variable>
#include <functional>
#include <future>
#include <list>
#include <mutex>
#include <thread>

#include "platform/thread.h"

namespace pinna {

// A result to come. Its destructor waits for the work, which may therefore refer to its starter's variables.
template <class Result>
class Task {
 public:
  explicit Task(std::future<Result> result) : result_(std::move(result)) {}
  Task(Task&&) noexcept = default;
  Task& operator=(Task&&) = delete;
  ~Task() {
    if (result_.valid()) result_.wait();
  }

  // Waits, and throws what the work threw. Once only.
  Result get() { return result_.get(); }

 private:
  std::future<Result> result_;
};

// Work never waits for a thread: the pool grows to the most that were busy at once.
class ThreadPool {
 public:
  ThreadPool() = default;
  // Waits for all work, also for what that starts meanwhile.
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  // `work` must not throw. If this does, it has not started.
  void start(std::function<void()> work);

  // Runs `work` at the caller's priority, or lower.
  template <class Work>
  Task<std::invoke_result_t<Work>> async(Work work) {
    using Result = std::invoke_result_t<Work>;
    const auto packaged = std::make_shared<std::packaged_task<Result()>>(at_own_priority(std::move(work)));
    std::future<Result> result = packaged->get_future();
    start([packaged] { (*packaged)(); });
    return Task(std::move(result));
  }

 private:
  void serve();

  std::mutex mutex_;
  std::condition_variable work_arrived_;
  std::condition_variable work_ended_;
  std::list<std::function<void()>> untaken_;
  size_t unfinished_ = 0;  // never more than there are threads
  bool closing_ = false;
  std::list<std::jthread> threads_;
};

}  // namespace pinna
