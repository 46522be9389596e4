#include "api/fork_guard.h"

namespace pinna {

void ForkGuard::toggle_unfinished(pinna_job job) noexcept {
  try {
    const std::lock_guard lock(unfinished_mutex_);
    if (unfinished_.erase(job) == 0) unfinished_.insert(job);
  } catch (const std::exception&) {
    // A lack of memory must not fail a job that has started. At worst, a child misses or repeats this job's event.
    return;
  }
}

pinna_job ForkGuard::refuse_job() {
  const pinna_job job = next_refused_++;
  if (wake_ && job == next_reported_) wake_();
  return job;
}

// Returns 0 if no job is left, or if another thread of the parent was changing the set at the moment of the fork.
pinna_job ForkGuard::take_interrupted_job() noexcept {
  const std::unique_lock lock(unfinished_mutex_, std::try_to_lock);
  if (!lock || unfinished_.empty()) return 0;
  return unfinished_.extract(unfinished_.begin()).value();
}

const pinna_event* ForkGuard::next_failure(bool always) noexcept {
  pinna_job job = take_interrupted_job();
  if (job == 0 && next_reported_ < next_refused_) job = next_reported_++;
  if (job == 0 && !always) return nullptr;
  failure_ = {.size = sizeof(pinna_event),
              .type = PINNA_EVENT_FAILED,
              .status = PINNA_ERROR_FORKED,
              .job = job,
              .text =
                  "the engine was created before a fork, and its threads stayed in the parent: "
                  "create a new engine in this process",
              .language = ""};
  return &failure_;
}

}  // namespace pinna
