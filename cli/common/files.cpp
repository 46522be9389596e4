#include "cli/common/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <random>

#include "cli/common/failure.h"

namespace pinna::demo {
namespace {

namespace fs = std::filesystem;

constexpr mode_t readable_and_writable = 0666;  // less the umask

std::string user_folder(const char* variable, const char* below_home) {
  if (const char* folder = std::getenv(variable); folder != nullptr && *folder != '\0') {
    return fmt::format("{}/pinna", folder);
  }
  const char* home = std::getenv("HOME");
  if (home == nullptr) fail("neither {} nor HOME is set", variable);
  return fmt::format("{}/{}/pinna", home, below_home);
}

// Not named after the destination, whose name may be as long as a name can be.
std::string draft_path_for(const std::string& destination) {
  return fs::path(destination).replace_filename(fmt::format(".pinna-{:08x}.part", std::random_device()()));
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

File::File(const std::string& path, int flags, const std::string& name)
    : name_(name.empty() ? path : name), descriptor_(open(path.c_str(), flags | O_CLOEXEC, readable_and_writable)) {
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
  if (fsync(descriptor_.get()) != 0) fail_to("write", name_);
}

uint64_t File::size() const {
  struct stat status{};
  if (fstat(descriptor_.get(), &status) != 0) fail_to("read", name_);
  return status.st_size;
}

bool File::try_lock() {
  if (flock(descriptor_.get(), LOCK_EX | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK) fail_to("lock", name_);
  return false;
}

AtomicFile::AtomicFile(const std::string& path)
    : destination_(resolved_path(path)),
      draft_path_(draft_path_for(destination_)),
      draft_(draft_path_, O_WRONLY | O_CREAT | O_EXCL, path) {
  struct stat existing{};
  if (stat(destination_.c_str(), &existing) != 0) {
    if (errno == ENOENT) return;
  } else if (S_ISDIR(existing.st_mode)) {
    errno = EISDIR;
  } else if (access(destination_.c_str(), W_OK) == 0) {
    chmod(draft_path_.c_str(), existing.st_mode & ACCESSPERMS);  // a private transcript stays private
    return;
  }
  const int error = errno;
  unlink(draft_path_.c_str());
  fail_to("write", path, error);
}

AtomicFile::~AtomicFile() { unlink(draft_path_.c_str()); }

void AtomicFile::overwrite_start(std::string_view bytes) {
  draft_.seek(0);
  draft_.write(bytes);
  draft_.seek(draft_.size());
}

void AtomicFile::commit() {
  draft_.sync();
  move_file(draft_path_, destination_);
}

std::string read_file(const std::string& path) {
  File file(path, O_RDONLY);
  std::string bytes;
  std::array<char, 1 << 14> block{};
  while (const size_t count = file.read(block.data(), block.size())) bytes.append(block.data(), count);
  return bytes;
}

void write_file(const std::string& path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

void make_folders(const std::string& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) fail_to("create the folder", path, error.value());
}

void move_file(const std::string& from, const std::string& to) {
  if (rename(from.c_str(), to.c_str()) != 0) fail_to("write", to);
}

bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

std::string file_name(const std::string& path) { return fs::path(path).filename(); }

std::string parent_folder(const std::string& path) { return fs::path(path).parent_path(); }

std::string resolved_path(const std::string& path) {
  std::error_code error;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? path : resolved.string();
}

std::string cache_folder() { return user_folder("XDG_CACHE_HOME", ".cache"); }
std::string config_folder() { return user_folder("XDG_CONFIG_HOME", ".config"); }

}  // namespace pinna::demo
