// Dynamic batching: lets jobs on different threads share one pass over the device.
#pragma once

#include <algorithm>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <vector>

#include "scheduling/slot_pool.h"

namespace pinna {

// The job that has waited longest leads: it runs passes for its own request and for those that fit in one batch
// with it, while their jobs sleep. If the leader is cancelled or fails, the next job leads and runs the pass again.
//
// A Request must have `bool batches_with(const Request&) const` and `bool finished() const`.
template <class Request>
class Batcher {
 public:
  using Batch = std::vector<std::shared_ptr<Request>>;

  // A ticket keeps a request in the queue for as long as it exists.
  class Ticket {
   public:
    Ticket(Batcher& batcher, std::shared_ptr<Request> request) : batcher_(batcher), request_(std::move(request)) {
      const std::lock_guard lock(batcher_.mutex_);
      batcher_.waiting_.push_back(request_);
    }
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;
    ~Ticket() {
      const std::lock_guard lock(batcher_.mutex_);
      std::erase(batcher_.waiting_, request_);
      batcher_.changed_.notify_all();
    }

    // Waits, and returns true once this job is the leader, or false if another job has finished the request for it.
    bool wait_to_lead(const std::stop_token& stop) {
      std::unique_lock lock(batcher_.mutex_);
      const Batch& waiting = batcher_.waiting_;
      const auto is_waiting = [&] { return std::ranges::find(waiting, request_) != waiting.end(); };
      batcher_.changed_.wait(lock, stop, [&] { return !is_waiting() || waiting.front() == request_; });
      check_cancelled(stop);
      return is_waiting();
    }

    // Returns up to `most` requests: the leader's own, and then others that fit in one batch with it.
    Batch next_batch(size_t most) const {
      const std::lock_guard lock(batcher_.mutex_);
      Batch batch;
      for (const auto& other : batcher_.waiting_) {
        if (batch.size() < most && request_->batches_with(*other)) batch.push_back(other);
      }
      return batch;
    }

    // Wakes the jobs whose requests the last pass finished.
    void release_finished() {
      const std::lock_guard lock(batcher_.mutex_);
      const auto finished = [](const auto& request) { return request->finished(); };
      if (std::erase_if(batcher_.waiting_, finished) > 0) batcher_.changed_.notify_all();
    }

   private:
    Batcher& batcher_;
    std::shared_ptr<Request> request_;
  };

 private:
  std::mutex mutex_;
  std::condition_variable_any changed_;
  Batch waiting_;
};

}  // namespace pinna
