#include "platform/thread_pool.h"

namespace pinna {

ThreadPool::~ThreadPool() {
  std::unique_lock lock(mutex_);
  work_ended_.wait(lock, [this] { return unfinished_ == 0; });
  closing_ = true;
  lock.unlock();
  work_arrived_.notify_all();
  for (std::jthread& thread : threads_) thread.join();
}

void ThreadPool::start(std::function<void()> work) {
  const std::lock_guard lock(mutex_);
  if (unfinished_ == threads_.size()) threads_.push_back(start_thread([this] { serve(); }));
  untaken_.push_back(std::move(work));
  ++unfinished_;
  work_arrived_.notify_one();
}

void ThreadPool::serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    work_arrived_.wait(lock, [this] { return closing_ || !untaken_.empty(); });
    if (closing_) return;
    std::function<void()> work = std::move(untaken_.front());
    untaken_.pop_front();
    lock.unlock();
    work();
    work = nullptr;
    lock.lock();
    --unfinished_;
    work_ended_.notify_all();
  }
}

}  // namespace pinna
