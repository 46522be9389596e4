// Converts between the English names of whole numbers and their digits.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pinna {

// Lower-case words without punctuation.
using Words = std::vector<std::string>;

inline constexpr int64_t max_named_number = 999'999'999;

// Returns the number that a word writes in digits, unless it has a leading zero or is above `max_named_number`.
std::optional<int64_t> parse_digits(std::string_view word);

// Returns every run of digits in the words, even one inside a word, as in "3号灯" or "f16".
Words digit_runs(const Words& words);

// Replaces each number's name, such as "two hundred and five" or "a thousand", with its digits.
Words numbers_as_digits(const Words& words);

// Replaces each number in digits with its name, such as "two hundred five".
Words numbers_as_names(const Words& words);

}  // namespace pinna
