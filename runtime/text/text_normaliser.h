// Text normalisation: recognises the different spellings of one spoken phrase, and lists them.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "text/english_numbers.h"

namespace pinna {

inline bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

// The normaliser knows the letter case and punctuation of every script, and the English names of numbers.
class TextNormaliser {
 public:
  TextNormaliser();
  ~TextNormaliser();

  // Returns the words of a text without letter case and unspoken punctuation, and with numbers in digits.
  Words words(std::string_view text) const;

  // Returns a key that is the same for any spelling of a phrase. It has no letter case, has numbers in digits, and
  // keeps only the spaces and punctuation that are spoken or that keep numbers apart.
  std::string key(std::string_view text) const;

  // Returns the words run together, with numbers by their names, so that an edit distance reflects what was spoken.
  std::string letters(std::string_view text) const;

  // Returns the phrase as a sentence in which each word that `model` has too is written as it is there.
  std::string spelt_like(std::string_view phrase, std::string_view model) const;

  // Returns whether more was heard than the phrase, as "don't stop" is more than "stop", and "unlock" more than "lock".
  // A misheard ending or a repeat of the phrase does not count.
  bool goes_beyond(std::string_view heard, std::string_view phrase) const;

  // Returns whether the text starts in a script that puts no spaces between words.
  bool is_unspaced(std::string_view text) const;

  // Returns the ways in which a transcript might spell the phrase, the likeliest first. None has a space before it or a
  // full stop after it.
  std::vector<std::string> spellings(std::string_view phrase) const;

 private:
  struct Rules;

  std::unique_ptr<const Rules> rules_;
};

}  // namespace pinna
