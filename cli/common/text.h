// Helpers for the text that the programs read and show. Nothing here depends on the locale.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace pinna::demo {

std::string_view trimmed(std::string_view text);

// Splits at each of the characters in `separators`, and leaves out empty parts.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

// Replaces every occurrence of `from` with `to`.
std::string replaced(std::string_view text, std::string_view from, std::string_view to);

// Replaces each control character with a space, so that the text stays on one line and cannot steer a terminal.
std::string single_line(std::string_view text);

// Returns the offset of the first byte that is not valid UTF-8, or npos. UTF-16 text in ASCII's range would pass as
// valid, so a zero byte counts as invalid too.
size_t find_invalid_text(std::string_view bytes);

// Returns the number of the line that holds the byte at `offset`, counted from 1.
size_t line_number(std::string_view text, size_t offset);

// Puts the first letter in upper case, if it is an ASCII letter.
std::string capitalised(std::string_view text);

// Returns a quoted and escaped JSON string. Bytes that are not valid UTF-8 become U+FFFD.
std::string json_string(std::string_view text);

// Formats a time as "01:02:03.456".
std::string timestamp(int64_t ms, char decimal_mark = '.');

// Formats a time as "2:03" or "1:02:03".
std::string short_time(int64_t ms);

// Formats a size as "151 MB" or "3.1 GB".
std::string byte_size(uint64_t bytes);

}  // namespace pinna::demo
