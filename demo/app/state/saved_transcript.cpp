#include "demo/app/state/saved_transcript.h"

#include "cli/common/readers.h"

namespace pinna::demo {

SavedTranscript read_saved_transcript(const std::string& path, const std::stop_token& stop) {
  TranscriptFile file = read_transcript(path, "", stop);
  SavedTranscript saved{.info = std::move(file.info)};
  for (Segment& segment : file.segments) {
    segment.tokens = std::vector<Token>();  // Unlike clear(), this frees their memory.
    saved.transcript.add(std::move(segment));
  }
  return saved;
}

}  // namespace pinna::demo
