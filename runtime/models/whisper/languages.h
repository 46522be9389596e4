// The languages that Whisper has tokens for. A language's index is its token's distance from the first of them.
#pragma once

#include <span>
#include <string_view>

namespace pinna::whisper {

struct Language {
  const char* code;
  const char* name;  // in English, in lower case
};

inline constexpr int english = 0;

// Returns all 100 languages in the order of their tokens. Models before large-v3 lack the last, Cantonese.
std::span<const Language> languages();

// Returns the index of a language, given its code, its English name or an alias such as "mandarin", in upper or lower
// case. Fails as `invalid_argument` if the language is not among the first `known`.
int find_language(std::string_view code_or_name, int known);

// Returns false for languages, such as Chinese, that are written without spaces between words.
bool separates_words(int language);

}  // namespace pinna::whisper
