#pragma once

#include "pipelines/event.h"

namespace pinna::test {

// Keeps the events that a pipeline reports.
struct EventLog final : EventSink {
  void report(Event event) override { events.push_back(std::move(event)); }

  std::vector<Event> events;
};

inline std::vector<Event> of_type(const std::vector<Event>& events, EventType type) {
  std::vector<Event> found;
  std::ranges::copy_if(events, std::back_inserter(found), [type](const Event& event) { return event.type == type; });
  return found;
}

inline std::string final_text(const std::vector<Event>& events) {
  std::string text;
  for (const Event& event : of_type(events, EventType::segment)) text += event.content.text;
  return text;
}

}  // namespace pinna::test
