// A file that appears whole or not at all.
#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <span>
#include <string>

namespace pinna {

// The bytes go to a draft beside the destination, and commit() renames it. Every failure has the code `file`.
class OutputFile {
 public:
  // A symbolic link is followed. A destination that exists must be a regular file.
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write_at(int64_t offset, std::span<const std::byte> bytes);
  void commit();

 private:
  void check() const;

  std::string path_;
  std::filesystem::path destination_;
  std::filesystem::path draft_;
  std::ofstream stream_;
};

}  // namespace pinna
