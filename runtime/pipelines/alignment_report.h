// Turns aligned words into events: a segment for each line of the script, and marks where script and speech differ.
#pragma once

#include "decoding/long_alignment.h"
#include "pipelines/event.h"

namespace pinna {

class AlignmentReport {
 public:
  // The offset is added to every time.
  AlignmentReport(EventSink& sink, int64_t offset_ms) : sink_(sink), offset_ms_(offset_ms) {}

  // Reports the first language that it is given, and notes the latest in the segments that follow.
  void set_language(const LanguageGuess& language);

  void add(AlignedWord word);

  // Reports the events that are complete. They wait for this call, so that a wrong script gives none.
  void send();

  // Reports all the rest.
  void finish();

 private:
  void end_line();
  void end_unscripted();
  void hold(EventType type, Segment content);

  EventSink& sink_;
  const int64_t offset_ms_;
  std::optional<std::string> language_;
  int64_t spoken_ms_ = 0;  // The latest speech ends here.
  Segment line_;
  std::vector<Segment>
      unspoken_;  // These wait for a spoken word or for the end, so that a failure gives none in error.
  std::optional<Segment> unscripted_;
  std::vector<Event> events_;
};

}  // namespace pinna
