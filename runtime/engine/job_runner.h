// Runs each job on a thread, and ends it with exactly one final event.
#pragma once

#include <list>
#include <map>

#include "engine/event.h"
#include "platform/thread_pool.h"

namespace pinna {

// A running job's way to the app.
class Job : public Listener {
 public:
  Job(Handle handle, std::stop_token stop, EventQueue& events)
      : handle_(handle), job_context_{std::move(stop)}, events_(events) {}

  Handle handle() const { return handle_; }
  const JobContext& context() const { return job_context_; }
  void report(Event event);

  void on_progress(float fraction, int64_t to_ms) override;
  void on_warning(std::string message) override;
  void on_language(std::string code, float probability) override;
  void on_speech(int64_t from_ms, int64_t to_ms) override;
  void on_segment(Segment segment) override;

 private:
  Handle handle_;
  JobContext job_context_;
  EventQueue& events_;
};

enum class JobKind {
  queued,     // waits while many others are running
  ordered,    // queued, and also waits for the final events of its owner's earlier ordered jobs
  immediate,  // others wait for it, or it waits for the app: a load, a live stream
};

struct JobRequest {
  JobKind kind = JobKind::queued;
  Handle owner = 0;  // what it is cancelled with: its model or context
  // Returns the DONE event, or throws. It is destroyed, with all that it holds, before the final event.
  std::function<Event(Job&)> work;
};

class JobRunner {
 public:
  static constexpr int max_running = 32;     // queued or ordered
  static constexpr int max_immediate = 256;  // unfinished
  static constexpr size_t max_waiting = 10000;

  JobRunner(EventQueue& events, bool low_priority) : events_(events), low_priority_(low_priority) {}
  // Cancels every job, and waits for them.
  ~JobRunner();

  Handle new_handle() { return ++last_handle_; }

  // Fails as `limit` when there are too many.
  Handle start(JobRequest request);
  // A job that has failed before it could start.
  Handle reject(const std::exception_ptr& failure);

  // Lets go of something on another thread, since freeing device memory can block.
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
  bool line_is_free(const JobRequest& request) const;
  void serve(Records::iterator job);
  void empty_bin();
  Event run(Handle handle, Record& record);

  EventQueue& events_;
  const bool low_priority_;
  std::atomic<Handle> last_handle_ = 0;

  std::mutex mutex_;
  Records running_;
  Records waiting_;  // handles rise, so the first has waited longest
  int queued_threads_ = 0;
  int cancels_under_way_ = 0;  // they have taken jobs from `waiting_`, and have yet to report them
  std::condition_variable cancel_reported_;
  std::list<std::shared_ptr<void>> bin_;  // what is to be let go of; one thread works on it unless it is empty
  ThreadPool threads_;                    // last, so that the jobs end before anything else goes
};

}  // namespace pinna
