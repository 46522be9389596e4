// Converts Pinna's paths, which are UTF-8 on every system, to those of the standard library.
#pragma once

#include <filesystem>
#include <string>

#include "core/text.h"

namespace pinna {

inline std::filesystem::path native_path(const std::string& path) {
#ifdef _WIN32
  const std::string text = valid_utf8(path);
  return std::u8string(text.begin(), text.end());
#else
  return path;
#endif
}

}  // namespace pinna
