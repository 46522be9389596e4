// Small helpers for UTF-8 text.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace pinna {

// Returns `bytes` with the replacement character U+FFFD in place of each invalid sequence.
std::string valid_utf8(std::string_view bytes);

// Returns how many bytes at the end of `bytes` begin a character without completing it.
size_t unfinished_utf8(std::string_view bytes);

// Returns `text` without the ASCII white space at either end.
std::string_view trim(std::string_view text);

// Tells whether `text` holds anything but ASCII punctuation and white space. Digits count as letters here.
bool has_letters(std::string_view text);

// Returns `text` with its ASCII letters in lower case. The locale has no effect.
std::string lower_case(std::string_view text);

std::string join(std::span<const std::string> parts, std::string_view separator);

}  // namespace pinna
