// Formats transcripts in the shapes that scripts written for whisper-cli expect.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "cli/common/transcript.h"

namespace pinna::demo {

// The first two formats are for standard output: `timed_lines` has a line for each segment with its times, and
// `running_text` has one line for the whole transcript.
enum class Format { timed_lines, running_text, txt, srt, vtt, csv, lrc, json, full_json, rttm };

// Returns the extension of a format's files, including the dot.
const char* extension(Format format);
std::vector<std::string> extensions(const std::vector<Format>& formats);

// Returns what precedes a speaker's text, such as "(speaker 0)", or nothing if the speaker is not known.
std::string speaker_label(const std::string& speaker);

// Returns what RTTM calls the recording at `path`, which is its file's name without the extension.
std::string recording_name(const std::string& path);

// Returns a comma and a JSON member for the speaker, or nothing if the speaker is not known.
std::string json_speaker(const std::string& speaker);

// Returns a JSON object of the slots, in which a number has no quotes.
std::string json_slots(const std::vector<Slot>& slots);

// Formats a transcript piece by piece, so that it need not be held in memory. The caller writes out the result of
// head(), then that of add() for each segment, and then that of tail().
class TranscriptWriter {
 public:
  explicit TranscriptWriter(Format format) : format_(format) {}

  std::string head(const TranscriptInfo& info);
  std::string add(const Segment& segment);
  std::string tail(const TranscriptInfo& info) const;

 private:
  Format format_;
  size_t count_ = 0;
  bool has_speakers_ = false;
  std::vector<Turn> segment_turns_;  // RTTM has these if the transcript has no turns of its own.
};

std::string format_transcript(Format format, TranscriptInfo info, const std::vector<Segment>& segments);

// Infinity and NaN become null, since JSON cannot express them.
std::string json_number(float value);

}  // namespace pinna::demo
