// Reads a transcript that was exported as JSON, so that the user can continue to work on it.
#pragma once

#include <stop_token>
#include <string>
#include <string_view>

#include "demo/app/state/editable_transcript.h"

namespace pinna::demo {

constexpr std::string_view saved_extension = ".json";

struct SavedTranscript {
  EditableTranscript transcript;  // The segments' tokens are not read back.
  TranscriptInfo info;
};

SavedTranscript read_saved_transcript(const std::string& path, const std::stop_token& stop);

}  // namespace pinna::demo
