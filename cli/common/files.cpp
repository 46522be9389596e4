#include "cli/common/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>

#include "cli/common/atomic_file.h"
#include "cli/common/failure.h"
#include "cli/common/native_path.h"
#include "cli/common/platform/system.h"
#include "cli/common/text.h"

namespace pinna::demo {
namespace {

namespace fs = std::filesystem;

std::string user_folder(const char* variable, UserFolder kind) {
  const char* chosen = std::getenv(variable);
  const std::string folder = chosen != nullptr && *chosen != '\0' ? chosen : default_user_folder(kind);
  if (folder.empty()) fail("neither {} nor HOME is set", variable);
  return folder + "/pinna";
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

File::File(const std::string& path, int flags, const std::string& name)
    : name_(name.empty() ? path : name), descriptor_(open_file(path, flags)) {
  if (descriptor_.get() < 0) fail_to((flags & O_ACCMODE) == O_RDONLY ? "read" : "write", name_);
}

size_t File::read(char* bytes, size_t capacity) {
  const ssize_t count = ::read(descriptor_.get(), bytes, capacity);
  if (count < 0) fail_to("read", name_);
  return count;
}

void File::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_.get(), bytes.data(), bytes.size());
    if (count < 0) fail_to("write", name_);
    bytes.remove_prefix(count);
  }
}

void File::seek(uint64_t offset) {
  if (lseek(descriptor_.get(), static_cast<off_t>(offset), SEEK_SET) < 0) fail_to("seek in", name_);
}

void File::truncate() {
  if (ftruncate(descriptor_.get(), 0) != 0) fail_to("write", name_);
}

void File::sync() {
  if (!flush_to_disk(descriptor_.get())) fail_to("write", name_);
}

uint64_t File::size() const {
  struct stat status{};
  if (fstat(descriptor_.get(), &status) != 0) fail_to("read", name_);
  return status.st_size;
}

bool File::try_lock() {
  if (lock_file(descriptor_.get(), /*wait=*/false)) return true;
  if (errno != EWOULDBLOCK) fail_to("lock", name_);
  return false;
}

std::string read_file(const std::string& path) {
  File file(path, O_RDONLY);
  std::string bytes;
  std::array<char, 1 << 14> block{};
  while (const size_t count = file.read(block.data(), block.size())) bytes.append(block.data(), count);
  return bytes;
}

std::string read_text_file(const std::string& path) {
  const std::string bytes = read_file(path);
  const size_t invalid = find_invalid_text(bytes);
  if (invalid != std::string::npos) {
    fail("{} is not in UTF-8 (see line {}): save it with that encoding", path, line_number(bytes, invalid));
  }
  constexpr std::string_view byte_order_mark = "\ufeff";
  return bytes.substr(bytes.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
}

void write_file(const std::string& path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

void make_folders(const std::string& path) {
  std::error_code error;
  fs::create_directories(native_path(path), error);
  if (error) fail("cannot create the folder {}: {}", path, error.message());
}

void move_file(const std::string& from, const std::string& to) {
  if (!rename_file(from, to)) fail_to("write", to);
}

bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(native_path(path), ignored);
}

std::string file_name(const std::string& path) { return native_path(path).filename().string(); }

std::string parent_folder(const std::string& path) { return native_path(path).parent_path().string(); }

std::string resolved_path(const std::string& path) {
  std::error_code error;
  fs::path target = fs::absolute(native_path(path), error);
  // weakly_canonical does not follow a link whose target is yet to be created.
  constexpr int most_links = 40;
  for (int links = 0; links < most_links && fs::is_symlink(target, error) && !exists(target.string()); ++links)
    target = target.parent_path() / fs::read_symlink(target, error);
  const fs::path resolved = fs::weakly_canonical(target, error);
  return error ? path : resolved.string();
}

std::string cache_folder() { return user_folder("XDG_CACHE_HOME", UserFolder::cache); }
std::string config_folder() { return user_folder("XDG_CONFIG_HOME", UserFolder::config); }
std::string data_folder() { return user_folder("XDG_DATA_HOME", UserFolder::data); }

}  // namespace pinna::demo
