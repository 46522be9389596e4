// Writes tar archives, so that tests can read small ones and damage them.
#pragma once

#include <cstdio>
#include <string>

#include "core/integers.h"

namespace pinna::test {

// Returns a header, which has no checksum, and the padded contents.
inline std::string tar_entry(const std::string& path, std::string contents, char type = '0') {
  constexpr int64_t block = 512;
  std::string header(block, '\0');
  path.copy(header.data(), path.size());
  std::snprintf(&header[124], 12, "%011o", static_cast<unsigned>(contents.size()));
  header[156] = type;
  header.replace(257, 5, "ustar");
  contents.resize(round_up(std::ssize(contents), block));
  return header + contents;
}

}  // namespace pinna::test
