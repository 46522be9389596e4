#include "platform/output_file.h"

#include <cerrno>
#include <random>

#include "core/error.h"
#include "platform/native_path.h"

namespace pinna {

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  namespace fs = std::filesystem;
  std::error_code error;
  destination_ = fs::weakly_canonical(native_path(path_), error);
  if (error) fail(ErrorCode::file, path_, ": cannot be written: ", error.message());
  const fs::file_status status = fs::status(destination_, error);
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    fail(ErrorCode::file, path_, ": cannot be written: it is a folder, a pipe or a device, not a file");
  }
  draft_ = destination_.parent_path() / concat(".pinna-", std::random_device()(), ".part");
  stream_.open(draft_, std::ios::binary);
  check();
}

OutputFile::~OutputFile() {
  stream_.close();
  std::error_code ignored;
  std::filesystem::remove(draft_, ignored);
}

void OutputFile::write_at(int64_t offset, std::span<const std::byte> bytes) {
  stream_.seekp(offset).write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
  check();
}

void OutputFile::commit() {
  stream_.close();
  check();
  std::error_code error;
  std::filesystem::rename(draft_, destination_, error);
  if (error) fail(ErrorCode::file, path_, ": cannot be written: ", error.message());
}

void OutputFile::check() const {
  if (!stream_) fail(ErrorCode::file, path_, ": cannot be written: ", std::generic_category().message(errno));
}

}  // namespace pinna
