#include "platform/cache_file.h"

#include <zlib.h>

#include "core/error.h"
#include "platform/file.h"
#include "platform/native_path.h"
#include "platform/output_file.h"

namespace pinna {
namespace {

// Returns the file's first line, which has checksums of the identity and of the contents.
std::string header_line(const std::string& identity, std::string_view contents) {
  const auto checksum = [](std::string_view bytes) {
    return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  };
  return concat("pinna pipelines ", checksum(identity), " ", contents.size(), " ", checksum(contents), "\n");
}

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
  std::error_code ignored;
  std::filesystem::create_directories(native_path(parent_folder(path)), ignored);
  try {
    OutputFile file(path);
    file.write_at(0, std::as_bytes(std::span<const char>(header_line(identity, contents) + contents)));
    file.commit();
  } catch (const Error&) {
    return;
  }
}

void remove_cache_file(const std::string& path) {
  std::error_code ignored;
  std::filesystem::remove(native_path(path), ignored);
}

}  // namespace pinna
