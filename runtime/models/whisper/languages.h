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

// All 100. Models before large-v3 lack the last.
std::span<const Language> languages();

// The index of a code, an English name or an alias such as "mandarin", in any case. Fails if there is no such
// language among the first `known`.
int find_language(std::string_view code_or_name, int known);

// False for languages, such as Chinese, that are written without spaces between words.
bool separates_words(int language);

}  // namespace pinna::whisper
