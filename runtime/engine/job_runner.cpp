#include "engine/job_runner.h"

#include <algorithm>
#include <new>
#include <system_error>
#include <utility>

#include "core/text.h"
#include "platform/thread_priority.h"

namespace pinna {
namespace {

Event failure_event(ErrorCode code, std::string_view message) {
  // A message may quote a path or a damaged file, so its bytes need not be valid UTF-8.
  return {.type = code == ErrorCode::cancelled ? EventType::cancelled : EventType::failed,
          .error = code,
          .content = {.text = valid_utf8(message)}};
}

Event failure_event(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const Error& error) {
    return failure_event(error.code(), error.what());
  } catch (const std::bad_alloc&) {
    return failure_event(ErrorCode::out_of_memory, "out of memory");
  } catch (const std::system_error& error) {
    return failure_event(ErrorCode::out_of_memory, concat("the system refused a thread or a lock: ", error.what()));
  } catch (const std::exception& error) {
    return failure_event(ErrorCode::internal, concat("a fault in Pinna: ", error.what()));
  } catch (...) {
    return failure_event(ErrorCode::internal, "a callback threw an exception");
  }
}

bool is_queued(JobKind kind) { return kind == JobKind::queued || kind == JobKind::ordered; }

Event cancelled_event() { return failure_event(ErrorCode::cancelled, "the job was cancelled"); }

// Queues the final event that `make` returns. If the host is out of memory, this retries for a second with a FAILED
// event, because the app would otherwise wait for the job for ever.
void report_final(EventQueue& events, Handle job, const std::function<Event()>& make) noexcept {
  constexpr int attempts = 50;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    try {
      Event event = attempt == 0 ? make() : failure_event(ErrorCode::out_of_memory, "out of memory");
      event.job = job;
      events.push(std::move(event));
      return;
    } catch (const std::bad_alloc&) {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
  }
}

}  // namespace

void Job::report(Event event) {
  event.job = handle_;
  events_.push(std::move(event));
}

JobRunner::~JobRunner() {
  cancel_if([](Handle, const Record&) { return true; });
}

Handle JobRunner::start(JobRequest request) {
  // This is declared before the lock, because destroying a refused request calls the app's release callback.
  Records added;
  const Handle handle = new_handle();
  const JobKind kind = request.kind;
  added.emplace(handle, Record{std::move(request)});

  const std::lock_guard lock(mutex_);
  if (is_queued(kind) && (queued_threads_ == max_running || !order_allows(added.at(handle).request))) {
    if (waiting_.size() >= max_waiting) fail(ErrorCode::limit, max_waiting, " jobs are waiting already");
    waiting_.merge(added);
    return handle;
  }
  if (kind == JobKind::immediate && std::ssize(running_) - queued_threads_ >= max_immediate) {
    fail(ErrorCode::limit, max_immediate, " loads and live streams are under way already");
  }
  running_.merge(added);
  try {
    threads_.start([this, job = running_.find(handle)] { serve(job); });
  } catch (...) {
    added.insert(running_.extract(handle));
    throw;
  }
  if (is_queued(kind)) ++queued_threads_;
  return handle;
}

bool JobRunner::order_allows(const JobRequest& request) const {
  return request.kind != JobKind::ordered || std::ranges::none_of(running_, [&](const auto& job) {
           return job.second.request.kind == JobKind::ordered && job.second.request.owner == request.owner;
         });
}

// Runs `job`. After a queued or ordered job, the thread goes on with the first waiting job that may start. The end of
// one job lets at most one other start, so no further thread has to be woken.
void JobRunner::serve(Records::iterator job) {
  if (low_priority_) lower_thread_priority();
  const JobKind kind = job->second.request.kind;
  while (true) {
    const auto run_job = [&job, this] { return run(job->first, job->second); };
    report_final(events_, job->first, std::ref(run_job));

    std::unique_lock lock(mutex_);
    // Without this wait, the next job could end before an earlier job that was cancelled has been reported.
    cancel_reported_.wait(lock, [&] { return !is_queued(kind) || cancels_under_way_ == 0; });
    running_.erase(job);
    const auto can_start = [this](const auto& waiting) { return order_allows(waiting.second.request); };
    const auto next = is_queued(kind) ? std::ranges::find_if(waiting_, can_start) : waiting_.end();
    if (next == waiting_.end()) {
      if (is_queued(kind)) --queued_threads_;
      return;
    }
    job = running_.insert(waiting_.extract(next)).position;
  }
}

Event JobRunner::run(Handle handle, Record& record) {
  try {
    const auto work = std::exchange(record.request.work, nullptr);
    Job job(handle, record.stop.get_token(), events_);
    return work(job);
  } catch (...) {
    // A failure after a cancel is usually a consequence of the cancel, so the job is reported as cancelled.
    if (record.stop.stop_requested()) return cancelled_event();
    return failure_event(std::current_exception());
  }
}

Handle JobRunner::reject(const std::exception_ptr& failure) {
  Event event = failure_event(failure);
  const Handle handle = event.job = new_handle();
  events_.push(std::move(event));
  return handle;
}

void JobRunner::dispose(std::shared_ptr<void> resource) {
  std::list<std::shared_ptr<void>> added;
  added.push_back(std::move(resource));
  const std::lock_guard lock(mutex_);
  if (disposals_.empty()) threads_.start([this] { drain_disposals(); });
  disposals_.splice(disposals_.end(), added);
}

void JobRunner::drain_disposals() {
  if (low_priority_) lower_thread_priority();
  for (std::unique_lock lock(mutex_); !disposals_.empty(); disposals_.pop_front()) {
    std::shared_ptr<void>& resource = disposals_.front();
    lock.unlock();
    resource = nullptr;
    lock.lock();
  }
}

void JobRunner::cancel(Handle job) {
  cancel_if([job](Handle handle, const Record&) { return handle == job; });
}

void JobRunner::cancel_owned_by(Handle owner) {
  cancel_if([owner](Handle, const Record& record) { return record.request.owner == owner; });
}

void JobRunner::cancel_if(const std::function<bool(Handle, const Record&)>& selected) {
  Records never_started;
  {
    const std::lock_guard lock(mutex_);
    for (auto& [handle, record] : running_) {
      if (selected(handle, record)) record.stop.request_stop();
    }
    for (auto job = waiting_.begin(); job != waiting_.end();) {
      const auto next = std::next(job);
      if (selected(job->first, job->second)) never_started.insert(waiting_.extract(job));
      job = next;
    }
    if (never_started.empty()) return;
    ++cancels_under_way_;
  }
  for (auto& [handle, record] : never_started) {
    record.request.work = nullptr;
    report_final(events_, handle, cancelled_event);
  }
  const std::lock_guard lock(mutex_);
  --cancels_under_way_;
  cancel_reported_.notify_all();
}

}  // namespace pinna
