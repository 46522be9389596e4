// The queue through which the events of all jobs reach the app.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>

#include "pipelines/event.h"

namespace pinna {

class EventQueue {
 public:
  // `wake` is optional, and is called when an event arrives in an empty queue.
  explicit EventQueue(std::function<void()> wake) : wake_(std::move(wake)) {}

  // A progress or tentative event replaces the job's unread one of the same type.
  void push(Event event);

  // Returns the oldest event, or nothing if the timeout passes first. Without a timeout it waits for ever.
  std::optional<Event> pop(std::optional<std::chrono::milliseconds> timeout);

 private:
  const std::function<void()> wake_;
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<Event> events_;
};

}  // namespace pinna
