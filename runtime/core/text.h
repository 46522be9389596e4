// UTF-8 text.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace pinna {

// `bytes` with U+FFFD in place of each invalid sequence.
std::string valid_utf8(std::string_view bytes);

// How many bytes at the end begin a character without finishing it.
size_t unfinished_utf8(std::string_view bytes);

// Without ASCII white space at either end.
std::string_view trim(std::string_view text);

// Whether there is anything but ASCII punctuation and white space.
bool has_letters(std::string_view text);

// Changes ASCII letters only, whatever the locale.
std::string lower_case(std::string_view text);

std::string join(std::span<const std::string> parts, std::string_view separator);

}  // namespace pinna
