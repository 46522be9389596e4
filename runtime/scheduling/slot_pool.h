// Numbered things that threads take turns with: a device, cache slots, scratch memory.
#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <stop_token>
#include <vector>

#include "core/cancel.h"

namespace pinna {

// Serves the highest priority first, and equal ones in the order of their arrival.
class SlotPool {
 public:
  struct Request {
    int count = 1;
    int priority = 0;
    int leave_free = 0;  // for more urgent callers; ignored while the whole pool is free
    std::stop_token stop;
  };

  class Lease {
   public:
    // Waits for the slots, or fails as `cancelled`.
    Lease(SlotPool& pool, Request request);
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    // The lowest that were free, so that a lone job touches the least memory.
    const std::vector<int>& slots() const { return slots_; }

    // Whether `yield` would let anyone go first.
    bool is_wanted() const;
    // Lets those go first who are waiting with at least the same priority, then takes slots again.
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
  std::vector<int> free_;  // highest first
  std::list<const Request*> waiting_;
};

}  // namespace pinna
