// A transcript that was exported as JSON, opened again to go on with it.
#pragma once

#include <stop_token>
#include <string>
#include <string_view>

#include "demo/app/state/editable_transcript.h"

namespace pinna::demo {

constexpr std::string_view saved_extension = ".json";

struct SavedTranscript {
  EditableTranscript transcript;  // without tokens
  TranscriptInfo info;
};

SavedTranscript read_saved_transcript(const std::string& path, const std::stop_token& stop);

}  // namespace pinna::demo
