// A transcript's parts, copied out of the engine's events.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "pinna/pinna.h"

namespace pinna::demo {

struct TimeSpan {
  bool operator==(const TimeSpan&) const = default;

  int64_t from_ms = 0;
  int64_t to_ms = 0;
};

struct Word {
  std::string text;  // with its leading space
  int64_t from_ms = 0;
  int64_t to_ms = 0;
  float probability = 1;
};

struct Token : Word {
  int32_t id = 0;
};

struct Segment {
  std::string text;  // with its leading space
  int64_t from_ms = 0;
  int64_t to_ms = 0;
  std::vector<Token> tokens;
  std::vector<Word> words;
  float mean_logprob = 0;
  float no_speech_probability = 0;
  std::optional<float> command_score;  // if the text is one of the job's commands
  std::string language;                // This is a code such as "en", or empty if the language is not known.
};

// Of a SEGMENT event, or of a COMMAND event that matched.
Segment to_segment(const pinna_event& event);

// The next word after `index` that a line may start with, or the number of words. The model gives "-made" of
// "self-made" and ".5" of "2.5" as words, and those may not.
size_t next_break(const std::vector<Word>& words, size_t index);

// Pieces of at most `max_characters`, cut between words; a longer word stays whole. Their texts join to the segment's.
std::vector<Segment> split_segment(const Segment& segment, size_t max_characters);

// What is known about a transcript besides its segments.
struct TranscriptInfo {
  // Copies what it needs, since `model` lasts only while that is loaded.
  void set_model(const std::string& name, const pinna_model_info& model);
  // Takes what LANGUAGE, UNTRANSCRIBED and DONE events say.
  void update(const pinna_event& event);

  std::string system;
  std::string model_name;  // as the user gave it
  std::string model_shape;
  pinna_model_info dimensions{};  // without its strings and its device
  std::string requested_language = "auto";
  bool translate = false;

  std::string language;
  float language_probability = 0;
  int64_t duration_ms = 0;
  bool no_speech = false;
  std::vector<TimeSpan> untranscribed;  // The VAD found speech here, but the model gave no text for it.
};

}  // namespace pinna::demo
