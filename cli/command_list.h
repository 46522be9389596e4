// Reads the file of phrases that --commands names.
#pragma once

#include <string>
#include <vector>

namespace pinna::demo {

struct CommandList {
  std::vector<std::string> phrases;
  std::string note;  // If the file can be read in two ways, this says which way was taken.
};

// The file is UTF-8 text with a phrase on each line, or a spreadsheet's export with the phrases in its first column.
// A failure's message names the file and the line.
CommandList read_command_list(const std::string& path);

}  // namespace pinna::demo
