// Runs each job on a thread, and ends it with exactly one final event.
#pragma once

#include <list>
#include <map>

#include "engine/event_queue.h"
#include "platform/thread_pool.h"

namespace pinna {

// A running job reports its events to the app through this object.
class Job : public EventSink {
 public:
  Job(Handle handle, std::stop_token stop, EventQueue& events)
      : handle_(handle), job_context_{std::move(stop)}, events_(events) {}

  Handle handle() const { return handle_; }
  const JobContext& context() const { return job_context_; }
  void report(Event event) override;

 private:
  Handle handle_;
  JobContext job_context_;
  EventQueue& events_;
};

enum class JobKind {
  // The job waits if `max_running` queued or ordered jobs are running already.
  queued,
  // The job waits as a queued one does, and also until its owner's earlier ordered jobs have ended.
  ordered,
  // The job starts at once. This is for a load, which other jobs wait for, and for a live stream, which lasts as long
  // as the app likes. Queueing either could block all the others.
  immediate,
};

struct JobRequest {
  JobKind kind = JobKind::queued;
  Handle owner = 0;  // The job is cancelled when this model or context is freed.
  // This function does the job and returns its DONE event, or throws. It is destroyed before the final event is queued,
  // so whatever the app has lent to the job has been released by then.
  std::function<Event(Job&)> work;
};

class JobRunner {
 public:
  // These limit the queued and ordered jobs that run at once, the immediate ones, and the jobs that wait to start.
  static constexpr int max_running = 32;
  static constexpr int max_immediate = 256;
  static constexpr size_t max_waiting = 10000;

  JobRunner(EventQueue& events, bool low_priority) : events_(events), low_priority_(low_priority) {}
  // Cancels every job, and waits for them.
  ~JobRunner();

  Handle new_handle() { return ++last_handle_; }

  // Starts or queues a job, and returns its handle. Fails as `limit` if too many jobs are running or waiting.
  Handle start(JobRequest request);
  // Returns the handle of a new job whose only event is FAILED, for a call that failed before it could start its job.
  Handle reject(const std::exception_ptr& failure);

  // Drops a reference on a background thread, because freeing device memory can block the app's thread.
  void dispose(std::shared_ptr<void> resource);

  void cancel(Handle job);
  void cancel_owned_by(Handle owner);

 private:
  struct Record {
    JobRequest request;
    std::stop_source stop;
  };
  using Records = std::map<Handle, Record>;

  void cancel_if(const std::function<bool(Handle, const Record&)>& selected);
  bool order_allows(const JobRequest& request) const;
  void serve(Records::iterator job);
  void drain_disposals();
  Event run(Handle handle, Record& record);

  EventQueue& events_;
  const bool low_priority_;
  std::atomic<Handle> last_handle_ = 0;

  std::mutex mutex_;
  Records running_;
  Records waiting_;  // Handles only increase, so the first entry has waited longest.
  int queued_threads_ = 0;
  // This counts the cancel calls that have removed jobs from `waiting_` and not yet queued their CANCELLED events.
  int cancels_under_way_ = 0;
  std::condition_variable cancel_reported_;
  std::list<std::shared_ptr<void>> disposals_;  // Exactly one thread drains this list while it is not empty.
  ThreadPool threads_;  // The pool is destroyed first, so the jobs end before the members that they use.
};

}  // namespace pinna
