// Transcripts as text, in the shapes that scripts written for whisper-cli expect.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "cli/common/transcript.h"

namespace pinna::demo {

// The first two are for a terminal: a segment a line with its times, and the text alone.
enum class Format { timed_lines, running_text, txt, srt, vtt, csv, lrc, json, full_json };

// With its dot.
const char* extension(Format format);

// Gives a transcript's text piece by piece, so that none has to be held in memory: head, each segment, tail.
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

// JSON has no infinity and no NaN: they become null.
std::string json_number(float value);

}  // namespace pinna::demo
