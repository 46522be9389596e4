// Text as the programs show it. Nothing here depends on the locale.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace pinna::demo {

std::string_view trimmed(std::string_view text);

// The parts that are not empty.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

// With a space for each control character, so that it stays on its line and cannot steer a terminal.
std::string single_line(std::string_view text);

// With a capital first letter, if that is an ASCII one.
std::string capitalised(std::string_view text);

// In quotes, escaped, and valid UTF-8 whatever it was given.
std::string json_string(std::string_view text);

// "01:02:03.456"
std::string timestamp(int64_t ms, char decimal_mark = '.');

// "2:03" or "1:02:03"
std::string short_time(int64_t ms);

// "151 MB" or "3.1 GB"
std::string byte_size(uint64_t bytes);

}  // namespace pinna::demo
