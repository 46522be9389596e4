// A turn is a stretch of time in which one speaker talks.
#pragma once

#include "pipelines/event.h"

namespace pinna {

struct Turn {
  int64_t from_ms = 0;
  int64_t to_ms = 0;
  std::string speaker;

  bool operator==(const Turn&) const = default;
};

// Appends a turn. If the last one has the same speaker and only a pause lies between them, it is lengthened instead.
void append_turn(std::vector<Turn>& turns, Turn turn);

Event turn_event(const Turn& turn);

// Returns the speaker who talks most between the two times or, if nobody does, the nearest one. The turns must be in
// order and must not overlap. Without any, the result is empty.
std::string main_speaker(std::span<const Turn> turns, int64_t from_ms, int64_t to_ms);

// Gives a speaker to each word, and cuts the segment where the speaker changes. The turns are as for `main_speaker`.
std::vector<Segment> split_at_turns(Segment segment, std::span<const Turn> turns);

// Returns whether an event is a segment or a command, which get a speaker.
inline bool is_result(const Event& event) {
  return event.type == EventType::segment || event.type == EventType::command;
}

// Reports a result with its speaker, as several if `split_at_turns` cuts it.
void report_labelled(Event result, std::span<const Turn> turns, bool keeps_words, EventSink& sink);

}  // namespace pinna
