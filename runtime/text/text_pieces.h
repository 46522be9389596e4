// Cuts timed words at every place where a line of a subtitle may break, and rates those places.
#pragma once

#include <span>

#include "text/transcript.h"

namespace pinna {

// What lies between a piece of text and the next, from the best place for a break to the worst.
enum class Boundary {
  // Another speaker follows, whose words start a line. The words' labels say so, or a dash in the text.
  turn,
  sentence,
  clause,
  space,
  // A word of a few letters is likely an article or a preposition, which belongs with what follows.
  short_word,
  // Chinese and Japanese may break between most characters.
  ideograph,
  // The break is allowed, but likely inside a word: before hiragana, within katakana, or in a script such as Thai.
  inside_word,
};

// The part of a piece that came from one word.
struct WordPart {
  size_t word = 0;  // This is the word's index.
  Word timed;
};

// Text that is never broken. It may span words, since a model gives the "-made" of "self-made" as a word of its own.
struct TextPiece {
  int64_t from_ms() const { return parts.front().timed.from_ms; }
  int64_t to_ms() const { return parts.back().timed.to_ms; }
  const std::string& speaker() const { return parts.front().timed.speaker; }

  std::vector<WordPart> parts;
  int characters = 0;  // The leading space does not count.
  bool has_space = false;
  bool has_ideographs = false;  // Kana count too.
  Boundary boundary = Boundary::sentence;
};

// A word that holds several pieces, such as a whole sentence, shares its time among its characters. A word that
// overlaps the next ends early. Each run of spaces and control characters becomes one space.
std::vector<TextPiece> cut_into_pieces(std::span<const Word> words);

}  // namespace pinna
