#include "backends/vulkan/cache_file.h"

#include <zlib.h>

#include <filesystem>
#include <fstream>
#include <random>

#include "core/error.h"
#include "platform/file.h"

namespace pinna::vulkan {
namespace {

// Returns the file's first line, which has checksums of the identity and of the contents.
std::string header_line(const std::string& identity, std::string_view contents) {
  const auto checksum = [](std::string_view bytes) {
    return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  };
  return concat("pinna pipelines ", checksum(identity), " ", contents.size(), " ", checksum(contents), "\n");
}

std::filesystem::path native_path(const std::string& utf8) { return std::u8string(utf8.begin(), utf8.end()); }

}  // namespace

std::string read_cache_file(const std::string& path, const std::string& identity) {
  try {
    const File file(path);
    const std::string whole = file.read_string(0, file.size());
    std::string contents = whole.substr(whole.find('\n') + 1);
    return whole == header_line(identity, contents) + contents ? contents : std::string();
  } catch (const Error&) {
    return {};
  }
}

void write_cache_file(const std::string& path, const std::string& identity, const std::string& contents) {
  const std::filesystem::path target = native_path(path);
  const std::filesystem::path draft = native_path(concat(path, ".", std::random_device()()));
  std::error_code ignored;
  std::filesystem::create_directories(target.parent_path(), ignored);
  std::ofstream out(draft, std::ios::binary);
  out << header_line(identity, contents) << contents;
  out.close();
  if (out) std::filesystem::rename(draft, target, ignored);
  std::filesystem::remove(draft, ignored);
}

}  // namespace pinna::vulkan
