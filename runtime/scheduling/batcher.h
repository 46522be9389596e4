// Lets jobs on different threads share passes over the device.
#pragma once

#include <algorithm>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <vector>

#include "scheduling/slot_pool.h"

namespace pinna {

// The job that has waited longest leads: it runs passes for its own request and for those that can go with it, while
// their jobs sleep. If it is cancelled or fails, the next one leads and runs the pass again.
//
// A Request has `bool goes_with(const Request&) const` and `bool finished() const`.
template <class Request>
class Batcher {
 public:
  using Batch = std::vector<std::shared_ptr<Request>>;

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

    // True once it is this job's turn to lead, and false if another job has finished the request for it.
    bool wait_to_lead(const std::stop_token& stop) {
      std::unique_lock lock(batcher_.mutex_);
      const Batch& waiting = batcher_.waiting_;
      const auto seated = [&] { return std::ranges::find(waiting, request_) != waiting.end(); };
      batcher_.changed_.wait(lock, stop, [&] { return !seated() || waiting.front() == request_; });
      check_cancelled(stop);
      return seated();
    }

    // The leader's own request, and then others.
    Batch next_batch(size_t most) const {
      const std::lock_guard lock(batcher_.mutex_);
      Batch batch;
      for (const auto& other : batcher_.waiting_) {
        if (batch.size() < most && request_->goes_with(*other)) batch.push_back(other);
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
