// Answers for an engine that a child process has inherited through fork().
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <set>

#include "pinna/pinna.h"
#include "platform/process.h"

namespace pinna {

// A forked child has a copy of the engine's memory but none of its threads. Its jobs would never end, and a mutex that
// one of those threads held stays locked. The child must therefore not touch the engine at all: this class gives every
// job a FAILED event instead, and never waits for a lock in the child.
class ForkGuard {
 public:
  // `wake` is the app's wake callback, and may be empty.
  explicit ForkGuard(std::function<void()> wake) : wake_(std::move(wake)) {}

  // Whether the calling process is another than the one that created the engine.
  bool forked() const noexcept { return process_id() != creator_; }

  // The parent calls this twice for each job: when the job has started, and when the app takes its final event.
  // The two calls may come in either order, since one thread may poll while another starts the job.
  void toggle_unfinished(pinna_job job) noexcept;

  // In the child, returns the handle of a new job, whose FAILED event `next_failure` will give.
  pinna_job refuse_job();

  // In the child, returns the FAILED event of the next job that the fork interrupted or that was refused. If there is
  // none, the result is null or, with `always`, an event for job 0. One thread at a time may call this.
  const pinna_event* next_failure(bool always) noexcept;

 private:
  // The handles of refused jobs count up from here, far above any handle that the engine has given out.
  static constexpr pinna_job first_refused_job = pinna_job{1} << 62;

  pinna_job take_interrupted_job() noexcept;

  const int64_t creator_ = process_id();
  const std::function<void()> wake_;
  std::mutex unfinished_mutex_;  // Only the app's threads take this mutex, so it is free if the app has one thread.
  std::set<pinna_job> unfinished_;
  std::atomic<pinna_job> next_refused_ = first_refused_job;
  std::atomic<pinna_job> next_reported_ = first_refused_job;
  pinna_event failure_{};
};

}  // namespace pinna
