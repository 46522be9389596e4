// Finds the words and the graphemes of UTF-8 text. A grapheme is what a reader sees as one character, such as a letter
// with its accents.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace pinna::demo {

inline bool is_blank(char32_t character) { return character == U' ' || character == U'\n'; }
// Kana and the punctuation of Chinese and Japanese count too.
bool is_ideograph(char32_t character);

// Returns whether a word starts between two characters, so that a line may be wrapped there. A word starts with the
// space or the line feed before it. In Chinese and Japanese, each character with its punctuation is a word.
bool starts_word(char32_t before, char32_t after);
// Returns the same for the place where two texts meet, and true if either is empty.
bool starts_word(std::string_view before, std::string_view after);
std::vector<std::string> split_words(const std::string& text);

// Returns the offsets at which graphemes start, followed by the text's size.
std::vector<size_t> grapheme_offsets(std::string_view text);

}  // namespace pinna::demo
