// Reads a transcript or subtitles, so that the user can continue to work on them.
#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "demo/app/state/editable_transcript.h"

namespace pinna::demo {

struct SavedTranscript {
  EditableTranscript transcript;
  TranscriptInfo info;
  std::vector<TimeSpan> speech;  // No file holds the VAD's speech spans, so the words' times stand in for them.
  bool had_styling = false;
};

SavedTranscript read_saved_transcript(const std::string& path, const std::stop_token& stop,
                                      const std::string& encoding = "");

}  // namespace pinna::demo
