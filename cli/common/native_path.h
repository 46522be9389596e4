// The programs keep paths as UTF-8 strings, and pass each one to std::filesystem through this function.
#pragma once

#include <filesystem>
#include <string>

namespace pinna::demo {

// MinGW's standard library takes a plain string for Latin-1, although path::string() gives UTF-8.
inline std::filesystem::path native_path(const std::string& utf8) { return std::u8string(utf8.begin(), utf8.end()); }

}  // namespace pinna::demo
