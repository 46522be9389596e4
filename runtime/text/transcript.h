// What a speech model reports. Every text is valid UTF-8. Joined, the tokens' texts give their segment's, and so do
// the words'.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace pinna {

struct Token {
  int32_t id = 0;
  float probability = 0;
  int64_t from_ms = 0;  // without word times, the segment's
  int64_t to_ms = 0;
  std::string text;      // a character that spans several tokens is in the last
  bool special = false;  // a timestamp or another token that is not text
};

struct Word {
  std::string text;  // with its leading space and its punctuation
  int64_t from_ms = 0;
  int64_t to_ms = 0;
  float probability = 0;
};

struct Segment {
  std::string text;
  int64_t from_ms = 0;
  int64_t to_ms = 0;
  std::vector<Token> tokens;
  std::vector<Word> words;
  float mean_logprob = 0;           // of the window that the segment is from
  float no_speech_probability = 0;  // likewise
  std::string language;             // the code of the language that was spoken
};

// Makes all of a segment's times later by `ms`.
void shift(Segment& segment, int64_t ms);

// Moves times as little as needed for the segment to lie within the bounds, its words and tokens to lie within the
// segment, and each word to start no earlier than the one before it ends.
void keep_in_order(Segment& segment, int64_t earliest_ms, int64_t latest_ms);

}  // namespace pinna
