// The text that a speech model reports. Every text is valid UTF-8. The texts of a segment's tokens join to give the
// segment's text, and so do those of its words.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace pinna {

using TokenIds = std::vector<int32_t>;

// Drops the oldest tokens until there are no more than `most`.
void keep_last(TokenIds& tokens, size_t most);

struct Token {
  int32_t id = 0;
  float probability = 0;
  int64_t from_ms = 0;  // Without word times, a token has its segment's times.
  int64_t to_ms = 0;
  std::string text;      // A character that spans several tokens is in the text of the last.
  bool special = false;  // The token is a timestamp, or another token that is not text.
};

struct Letter {
  std::string text;
  int64_t from_ms = 0;
  int64_t to_ms = 0;
  float probability = 0;
};

struct Word {
  std::string text;  // This includes the word's leading space and its punctuation.
  int64_t from_ms = 0;
  int64_t to_ms = 0;
  float probability = 0;
  std::string speaker;
  std::vector<Letter> letters;  // Only forced alignment gives these.
  bool unspoken = false;        // The word is in a script, but not in the audio.
};

struct Segment {
  std::string text;
  int64_t from_ms = 0;
  int64_t to_ms = 0;
  std::vector<Token> tokens;
  std::vector<Word> words;
  // These two describe the whole window that the segment was decoded from.
  float mean_logprob = 0;
  float no_speech_probability = 0;
  std::string language;  // This is the code of the language that was spoken.
  std::string speaker;   // This is a label such as "0" or a name, or empty if speakers are not told apart.
  int32_t line = 0;      // This is the number of a script's line, counted from 1.
};

// Labels the segment and each of its words.
void set_speaker(Segment& segment, const std::string& speaker);

// Makes all of a segment's times later by `ms`.
void shift(Segment& segment, int64_t ms);

// Moves times as little as needed for the segment to lie within the bounds, its words and tokens to lie within the
// segment, and each word to start no earlier than the one before it ends.
void keep_in_order(Segment& segment, int64_t earliest_ms, int64_t latest_ms);

// Moves words and tokens that stick out of their segment into it. The times near that edge are compressed, not clamped,
// so that no word is left without a duration.
void squeeze_words_in(Segment& segment);

// Stretches the tokens of each word evenly, so that they fill the word. Tokens outside any word get no duration.
void fit_tokens_to_words(Segment& segment);

// Removes the words, and gives each token the segment's times.
void drop_word_times(Segment& segment);

// Returns where the last word ends or, if no segment has words, where the last segment does. There must be one.
int64_t last_word_end_ms(std::span<const Segment> segments);

// Returns a segment of the words from index `from` up to `to`, with their text, tokens and times.
Segment slice_words(const Segment& segment, size_t from, size_t to);

}  // namespace pinna
