// A counting semaphore with priorities, whose permits are numbered slots. A slot stands for something that threads
// share, such as a device, a sequence of a KV cache or a scratch arena.
#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <stop_token>
#include <vector>

#include "core/cancel.h"

namespace pinna {

// The pool serves the highest priority first, and requests of equal priority in the order of their arrival.
class SlotPool {
 public:
  struct Request {
    int count = 1;
    int priority = 0;
    // The request waits until this many slots would stay free for more urgent callers, or until all slots are free.
    int leave_free = 0;
    std::stop_token stop;
  };

  class Lease {
   public:
    // Waits for the slots. Fails as `cancelled` if the request's stop token is set first.
    Lease(SlotPool& pool, Request request);
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    // A lease gets the lowest-numbered free slots, so that a job that runs alone touches the least memory.
    const std::vector<int>& slots() const { return slots_; }

    // Returns whether a request of at least this lease's priority is waiting.
    bool is_wanted() const;
    // If `is_wanted`, gives the slots up and waits for slots again, behind the requests of at least this priority.
    void yield();

   private:
    bool has_rival() const;
    void acquire(std::unique_lock<std::mutex>& lock);
    void release();

    SlotPool& pool_;
    Request request_;
    std::vector<int> slots_;
  };

  explicit SlotPool(int size);

 private:
  bool can_serve(const Request& request) const;

  const int size_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::vector<int> free_;  // The free slots are sorted from highest to lowest.
  std::list<const Request*> waiting_;
};

}  // namespace pinna
