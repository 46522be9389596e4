// Finds the fonts that are installed.
#pragma once

#include <string>
#include <vector>

namespace pinna::demo {

struct FontFile {
  std::string path;
  int index = 0;  // A file may hold several fonts.
};

// Returns the interface's font first, and then those to take other characters from, best first. `language` is empty
// or a tag such as "zh-cn", and decides among the fonts for Chinese, Japanese and Korean.
std::vector<FontFile> system_fonts(bool semibold, const std::string& language);

}  // namespace pinna::demo
