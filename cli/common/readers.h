// Reads transcripts and subtitles from files. A file's content decides its format, never its name.
#pragma once

#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "cli/common/transcript.h"

namespace pinna::demo {

struct TranscriptFile {
  std::vector<Segment> segments;
  TranscriptInfo info;
  bool had_styling = false;  // The subtitles had tags or positions, which are not kept.
};

// These fail with the line of any fault, and call the file `name`.
TranscriptFile parse_json_transcript(const std::string& text, const std::string& name, const std::stop_token& stop);
// The text is SubRip or WebVTT.
TranscriptFile parse_subtitles(const std::string& text, const std::string& name);

// A byte-order mark overrides `encoding`. Without either, the file must be UTF-8.
TranscriptFile read_transcript(const std::string& path, const std::string& encoding = "",
                               const std::stop_token& stop = {});

// Reads the text to align with a recording, in an encoding as above. Subtitles and a transcript in JSON give a line for
// each cue or segment, and any other file is plain text.
std::string read_script(const std::string& path, const std::string& encoding = "");

}  // namespace pinna::demo
