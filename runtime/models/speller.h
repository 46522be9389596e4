// The ways in which one spoken phrase can be written.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace pinna {

// Knows the letter case and punctuation of every script, and the English numbers up to a hundred.
class Speller {
 public:
  Speller();
  ~Speller();

  // The same for any spelling of a phrase: in lower case, with numbers in digits, without punctuation or spaces.
  std::string key(std::string_view text) const;

  // How a transcript might have the phrase, the likeliest first, without a space before it or a full stop after it.
  std::vector<std::string> spellings(std::string_view phrase) const;

 private:
  struct Rules;

  std::unique_ptr<const Rules> rules_;
};

}  // namespace pinna
