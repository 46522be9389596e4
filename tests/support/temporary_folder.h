// A folder for a test's files, which goes when the test ends.
#pragma once

#include <filesystem>
#include <fstream>
#include <random>
#include <string>
#include <string_view>

namespace pinna::test {

// Names and paths are UTF-8. The folder's own name is not ASCII, so that every test also tests such paths.
class TemporaryFolder {
 public:
  TemporaryFolder() { std::filesystem::create_directory(folder_); }
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  std::string path() const {
    const std::u8string text = folder_.u8string();
    return {text.begin(), text.end()};
  }
  std::string path(const std::string& name) const { return path() + "/" + name; }

  // Returns the file's path.
  std::string write(const std::string& name, std::string_view bytes) const {
    std::ofstream(folder_ / native(name), std::ios::binary) << bytes;
    return path(name);
  }

  void remove(const std::string& name) const { std::filesystem::remove(folder_ / native(name)); }

 private:
  static std::filesystem::path native(const std::string& name) { return std::u8string(name.begin(), name.end()); }

  std::filesystem::path folder_ =
      std::filesystem::temp_directory_path() / native("pinna é 語 " + std::to_string(std::random_device()()));
};

}  // namespace pinna::test
