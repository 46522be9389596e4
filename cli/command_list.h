// The file that --commands names: a phrase a line.
#pragma once

#include <string>
#include <vector>

namespace pinna::demo {

// Takes UTF-8 with or without a byte-order mark, any line ends, and blank lines.
std::vector<std::string> read_command_list(const std::string& path);

}  // namespace pinna::demo
