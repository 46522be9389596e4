#include "engine/event_queue.h"

#include <algorithm>

namespace pinna {

void EventQueue::push(Event event) {
  std::unique_lock lock(mutex_);
  const bool was_empty = events_.empty();
  if (event.type == EventType::progress || event.type == EventType::tentative) {
    const auto outdated = [&](const Event& old) { return old.type == event.type && old.job == event.job; };
    const auto found = std::find_if(events_.rbegin(), events_.rend(), outdated);
    if (found != events_.rend()) events_.erase(std::next(found).base());
  }
  events_.push_back(std::move(event));
  lock.unlock();
  arrived_.notify_one();
  if (was_empty && wake_) wake_();
}

std::optional<Event> EventQueue::pop(std::optional<std::chrono::milliseconds> timeout) {
  std::unique_lock lock(mutex_);
  const auto has_event = [this] { return !events_.empty(); };
  if (!timeout) arrived_.wait(lock, has_event);
  if (timeout && timeout->count() > 0) arrived_.wait_for(lock, *timeout, has_event);
  if (events_.empty()) return std::nullopt;
  Event event = std::move(events_.front());
  events_.pop_front();
  return event;
}

}  // namespace pinna
