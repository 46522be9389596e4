#include "demo/app/state/saved_transcript.h"

#include "cli/common/readers.h"

namespace pinna::demo {

SavedTranscript read_saved_transcript(const std::string& path, const std::stop_token& stop,
                                      const std::string& encoding) {
  TranscriptFile file = read_transcript(path, encoding, stop);
  SavedTranscript saved{.info = std::move(file.info), .had_styling = file.had_styling};
  for (Segment& segment : file.segments) saved.transcript.add(std::move(segment));
  saved.speech = saved.transcript.spoken_spans();
  return saved;
}

}  // namespace pinna::demo
