// A script is the text of a recording, as a person wrote it. This cuts one into words and letters, and spells it in a
// model's labels.
#pragma once

#include <span>

#include "text/label_vocabulary.h"
#include "text/transcript.h"

namespace pinna {

// This label stands for letters that the model's alphabet lacks, such as digits. It matches any speech.
inline constexpr int32_t wildcard_label = -1;

struct ScriptWord {
  std::string text;  // This includes the word's leading space and its punctuation.
  int32_t line = 0;  // Lines are counted from 1, blank ones included.
  bool starts_sentence = false;
  std::vector<SpeltLabel> labels;  // There are none if the word has no letters.
};

// Cuts UTF-8 text into words, which have no labels yet. Punctuation that stands alone joins a word of its line, so only
// a line without any letters gives a word without any. In scripts without spaces, a word is about a character.
std::vector<ScriptWord> split_script(std::string_view text);

// The bytes of a text from `from` up to `to`.
struct ByteRange {
  size_t from = 0;
  size_t to = 0;
};

// Finds what is spoken of a text: its letters with their accents, its digits, and signs such as "%".
std::vector<ByteRange> find_letters(std::string_view text);

// Returns labels that cover every letter of a word, with a wildcard for each run of letters that the vocabulary lacks.
// The vocabulary's separator is left out.
std::vector<SpeltLabel> spell_word(std::string_view word, const LabelVocabulary& vocabulary);

// Returns a vocabulary that has a blank, then a label that writes nothing, and then each letter of the words, without
// case. Digits and signs are left out, because a model may write them as words.
LabelVocabulary alphabet_of(std::span<const ScriptWord> words);

// Returns whether a letter is a digit or a sign, which is spoken as a word or more.
bool is_numeral(std::string_view letter);

// Returns whether a text starts with a letter for a whole syllable: a Chinese character, kana or Hangul.
bool is_syllabic(std::string_view text);

// When some bytes of a word were spoken.
struct TimedBytes : ByteRange {
  int64_t from_ms = 0;
  int64_t to_ms = 0;
  std::optional<float> probability;  // A wildcard has none.
};

// Returns a word with its times and its letters. The parts are in order, and there is at least one. Letters share the
// time of their part, and each lasts until the next begins.
Word time_word(std::string text, std::span<const TimedBytes> parts);

}  // namespace pinna
