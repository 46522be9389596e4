// Formats transcripts in the shapes that scripts written for whisper-cli expect.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "cli/common/transcript.h"

namespace pinna::demo {

// The first two formats are for standard output: `timed_lines` has a line for each segment with its times, and
// `running_text` has one line for the whole transcript.
enum class Format { timed_lines, running_text, txt, srt, vtt, csv, lrc, json, full_json };

// Returns the extension of a format's files, including the dot.
const char* extension(Format format);
std::vector<std::string> extensions(const std::vector<Format>& formats);

// Returns a JSON object of the slots, in which a number has no quotes.
std::string json_slots(const std::vector<Slot>& slots);

// Formats a transcript piece by piece, so that it need not be held in memory. The caller writes out the result of
// head(), then that of add() for each segment, and then that of tail().
class TranscriptWriter {
 public:
  explicit TranscriptWriter(Format format) : format_(format) {}

  std::string head(const TranscriptInfo& info) const;
  std::string add(const Segment& segment);
  std::string tail(const TranscriptInfo& info) const;

 private:
  Format format_;
  size_t count_ = 0;
};

std::string format_transcript(Format format, const TranscriptInfo& info, const std::vector<Segment>& segments);

// Infinity and NaN become null, since JSON cannot express them.
std::string json_number(float value);

}  // namespace pinna::demo
