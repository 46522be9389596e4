// The ways in which one spoken phrase can be written.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace pinna {

inline bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

// Knows the letter case and punctuation of every script, and the English numbers up to a hundred.
class TextNormaliser {
 public:
  TextNormaliser();
  ~TextNormaliser();

  // The same for any spelling of a phrase: without letter case, with numbers in digits, and with only the spaces and
  // punctuation that are spoken or that keep numbers apart.
  std::string key(std::string_view text) const;

  // Whether more was heard than the phrase, as "don't stop" is more than "stop", and "unlock" than "lock". A misheard
  // ending or an echo does not count.
  bool goes_beyond(std::string_view heard, std::string_view phrase) const;

  // Whether the text starts in a script that puts no spaces between words.
  bool is_unspaced(std::string_view text) const;

  // How a transcript might have the phrase, the likeliest first, without a space before it or a full stop after it.
  std::vector<std::string> spellings(std::string_view phrase) const;

 private:
  struct Rules;

  std::unique_ptr<const Rules> rules_;
};

}  // namespace pinna
