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
  std::string text;  // The text includes its leading space.
  int64_t from_ms = 0;
  int64_t to_ms = 0;
  float probability = 1;
  std::vector<Word> letters;  // Only forced alignment gives these.
  bool unspoken = false;      // The word is in a script, but not in the audio.
};

struct Token : Word {
  int32_t id = 0;
  bool special = false;  // A special token, such as a timestamp, stands for no text.
};

struct Slot {
  std::string name;
  std::string text;
  bool is_number = false;
};

// What a COMMAND event says about an utterance, whether or not it matched.
struct CommandResult {
  TimeSpan span;
  float score = 0;
  std::string heard;
  std::vector<Slot> slots;
};

CommandResult to_command_result(const pinna_event& event);

struct Segment {
  std::string text;  // The text includes its leading space.
  int64_t from_ms = 0;
  int64_t to_ms = 0;
  std::vector<Token> tokens;
  std::vector<Word> words;
  float mean_logprob = 0;
  float no_speech_probability = 0;
  std::optional<CommandResult> command;  // This is set if the text is one of the job's commands.
  std::string language;                  // This is a code such as "en", or empty if the language is not known.
  bool has_lines = false;                // The text's line feeds are the line breaks of a subtitle.
  // This is a number such as "0", or a name, and is empty if it is not known. All the segment's words have it too.
  std::string speaker;
  int32_t line = 0;  // This is the number of an aligned script's line, counted from 1.
};

// One of the diarizer's own results, which do not depend on the text.
struct Turn : TimeSpan {
  std::string speaker;
};

// Returns whether a speaker is known only by a number.
bool is_unnamed(const std::string& speaker);

// Copies a SEGMENT event, or a COMMAND event that matched a phrase.
Segment to_segment(const pinna_event& event);

// Returns the index of the next word after `index` that may start a line, or words.size() if there is none. The model
// gives the "-made" of "self-made" and the ".5" of "2.5" as words of their own, and a line must not start with those.
size_t next_break(const std::vector<Word>& words, size_t index);

// Cuts a segment between words into pieces of at most `max_characters`; a longer word stays whole. Joined together, the
// pieces' texts give the segment's text.
std::vector<Segment> split_segment(const Segment& segment, size_t max_characters);

// This holds all that is known about a transcript besides its segments.
struct TranscriptInfo {
  // The values are copied, since `model` is valid only until the model is unloaded.
  void set_model(const std::string& name, const pinna_model_info& model);
  // Records what a LANGUAGE, UNTRANSCRIBED, UNSPOKEN, TURN, unmatched COMMAND or DONE event says, and ignores other
  // events.
  void update(const pinna_event& event);

  std::string system;
  std::string model_name;  // This is the name or path that the user gave.
  std::string model_shape;
  pinna_model_info dimensions{};  // Only the sizes are filled in; the pointers are null.
  bool multilingual = false;
  std::optional<int32_t> ggml_ftype;  // This is the type of the weights, if the model is a ggml file.
  std::string requested_language = "auto";
  bool translate = false;
  bool has_speakers = false;  // If this is set, a table has a column for them.
  std::string recording;      // RTTM calls the recording this.

  std::string language;
  float language_probability = 0;
  int64_t duration_ms = 0;
  bool no_speech = false;
  std::vector<TimeSpan> untranscribed;   // Speech here has no text, from the model or in the script.
  std::vector<CommandResult> unmatched;  // These utterances were none of the job's commands.
  std::vector<Turn> turns;
  std::vector<Segment> unspoken;  // Nobody speaks these parts of an aligned script.
};

}  // namespace pinna::demo
