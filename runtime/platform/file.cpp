#include "platform/file.h"

#include <algorithm>
#include <filesystem>
#include <system_error>
#include <utility>

#include "core/error.h"
#include "platform/native_path.h"

#ifdef _WIN32
#include <windows.h>
#else
#include <fcntl.h>
#include <unistd.h>
#include <cerrno>
#endif

namespace pinna {
namespace {

namespace fs = std::filesystem;

// Linux and Windows both limit the bytes that one system call can read, so a larger read is split.
constexpr size_t longest_read = size_t{1} << 30;

std::string utf8_path(const fs::path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

// Each system has its own open_handle, close_handle and read_some. Opening and reading return -1 on failure, and
// last_error() then gives the reason.
#ifdef _WIN32

std::error_code last_error() { return {static_cast<int>(GetLastError()), std::system_category()}; }

intptr_t open_handle(const fs::path& path) {
  return reinterpret_cast<intptr_t>(CreateFileW(path.c_str(), GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_DELETE,
                                                nullptr, OPEN_EXISTING, FILE_ATTRIBUTE_NORMAL, nullptr));
}

void close_handle(intptr_t handle) { CloseHandle(reinterpret_cast<HANDLE>(handle)); }

int64_t read_some(intptr_t handle, int64_t offset, std::span<std::byte> out) {
  OVERLAPPED position{};
  position.Offset = static_cast<DWORD>(offset);
  position.OffsetHigh = static_cast<DWORD>(offset >> 32);
  DWORD count = 0;
  if (ReadFile(reinterpret_cast<HANDLE>(handle), out.data(), out.size(), &count, &position)) return count;
  return GetLastError() == ERROR_HANDLE_EOF ? 0 : -1;
}

#else

std::error_code last_error() { return {errno, std::generic_category()}; }

intptr_t open_handle(const fs::path& path) { return open(path.c_str(), O_RDONLY | O_CLOEXEC); }

void close_handle(intptr_t handle) { close(static_cast<int>(handle)); }

int64_t read_some(intptr_t handle, int64_t offset, std::span<std::byte> out) {
  while (true) {
    const int64_t count = pread(static_cast<int>(handle), out.data(), out.size(), offset);
    if (count >= 0 || errno != EINTR) return count;
  }
}

#endif

// Returns the file's size, and refuses anything but a regular file. This runs before the file is opened, because
// opening a pipe would wait for its writer.
int64_t regular_file_size(const std::string& path) {
  std::error_code error;
  const fs::file_status status = fs::status(native_path(path), error);
  if (fs::is_directory(status)) fail(ErrorCode::file, path, ": is a folder, not a file");
  if (!error && !fs::is_regular_file(status)) fail(ErrorCode::file, path, ": is a pipe or a device, not a file");
  const uintmax_t size = fs::file_size(native_path(path), error);
  if (error) fail(ErrorCode::file, path, ": cannot be opened: ", error.message());
  return static_cast<int64_t>(size);
}

}  // namespace

File::File(const std::string& path) : name_(path), size_(regular_file_size(path)) {
  handle_ = open_handle(native_path(path));
  if (handle_ == no_handle) fail(ErrorCode::file, path, ": cannot be opened: ", last_error().message());
}

File::File(std::span<const std::byte> bytes, std::string name)
    : File(
          std::ssize(bytes),
          [bytes](int64_t offset, std::span<std::byte> out) {
            std::copy_n(bytes.data() + offset, out.size(), out.data());
          },
          std::move(name)) {}

File::File(int64_t size, Reader reader, std::string name)
    : name_(std::move(name)), reader_(std::move(reader)), size_(size) {}

File::~File() {
  if (handle_ != no_handle) close_handle(handle_);
}

void File::read(int64_t offset, std::span<std::byte> out) const {
  if (offset < 0 || std::ssize(out) > size_ - offset) fail(ErrorCode::file, name_, ": read past its end");
  if (reader_) return reader_(offset, out);
  while (!out.empty()) {
    const int64_t count = read_some(handle_, offset, out.first(std::min(out.size(), longest_read)));
    if (count < 0) fail(ErrorCode::file, name_, ": cannot be read: ", last_error().message());
    if (count == 0) fail(ErrorCode::file, name_, ": was cut short while it was being read");
    offset += count;
    out = out.subspan(count);
  }
}

std::string File::read_string(int64_t offset, int64_t length) const {
  std::string text(length, '\0');
  read(offset, std::as_writable_bytes(std::span(text)));
  return text;
}

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(native_path(path), ignored);
}

bool path_exists(const std::string& path) {
  std::error_code ignored;
  return fs::exists(native_path(path), ignored);
}

std::string parent_folder(const std::string& path) {
  const fs::path parent = native_path(path).parent_path();
  return parent.empty() ? "." : utf8_path(parent);
}

std::string join_path(const std::string& folder, const std::string& name) {
  return utf8_path(native_path(folder) / native_path(name));
}

}  // namespace pinna
