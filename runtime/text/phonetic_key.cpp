#include "text/phonetic_key.h"

#include <algorithm>

#include "text/text_normaliser.h"

namespace pinna {

std::string phonetic_key(std::string letters) {
  constexpr std::string_view written = "bdgcqzvmeiouyw";
  constexpr std::string_view sounds = "ptkkksfnaaaaaa";
  std::erase(letters, 'h');
  for (char& letter : letters) {
    if (const size_t at = written.find(letter); at != std::string_view::npos) letter = sounds[at];
  }
  const auto doubled = [](char one, char next) { return one == next && !is_digit(one); };
  letters.erase(std::unique(letters.begin(), letters.end(), doubled), letters.end());
  return letters;
}

}  // namespace pinna
