#include "cli/common/atomic_file.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <mutex>
#include <random>
#include <set>

#include "cli/common/failure.h"

namespace pinna::demo {
namespace {

constexpr int fifo_wait_ms = 20;

// A draft is not named after its destination, whose name may already be as long as the file system allows.
constexpr const char* draft_name_pattern = ".pinna-draft-????????.part";

std::string new_draft_name() { return fmt::format(".pinna-draft-{:08x}.part", std::random_device()()); }

// A process holds a lock on each of its drafts, and the kernel releases the lock however the process ends. So a draft
// that can be locked has been abandoned.
void remove_abandoned_drafts(const std::string& folder) {
  static std::mutex mutex;
  static std::set<std::string> cleaned_folders;
  const std::scoped_lock lock(mutex);
  if (!cleaned_folders.insert(folder).second) return;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    const std::filesystem::path& path = entry->path();
    if (fnmatch(draft_name_pattern, path.filename().c_str(), 0) != 0) continue;
    const Descriptor draft(open(path.c_str(), O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    if (draft.get() >= 0 && flock(draft.get(), LOCK_EX | LOCK_NB) == 0) unlink(path.c_str());
  }
}

// Returns the descriptor that `path` leads to, if it is a link such as /dev/stdout. A file or a socket that the shell
// has put behind that descriptor can only be written through the descriptor itself.
std::optional<int> linked_standard_descriptor(const std::string& path) {
  std::error_code error;
  struct stat target{};
  if (!std::filesystem::is_symlink(path, error) || stat(path.c_str(), &target) != 0) return std::nullopt;
  if (!S_ISREG(target.st_mode) && !S_ISSOCK(target.st_mode)) return std::nullopt;
  for (const int number : {STDOUT_FILENO, STDERR_FILENO}) {
    struct stat status{};
    if (fstat(number, &status) == 0 && status.st_dev == target.st_dev && status.st_ino == target.st_ino) return number;
  }
  return std::nullopt;
}

}  // namespace

AtomicFile::AtomicFile(const std::string& path) : path_(path), destination_(resolved_path(path)) {
  struct stat existing{};
  const bool is_new = stat(path.c_str(), &existing) != 0;
  if (is_new && errno != ENOENT) fail_to("write", path);
  if (S_ISDIR(existing.st_mode)) fail_to("write", path, EISDIR);
  if (!is_new && access(path.c_str(), W_OK) != 0) fail_to("write", path);

  if (is_new || (S_ISREG(existing.st_mode) && !linked_standard_descriptor(path))) {
    create_draft_file();
    // The new file gets the old one's permissions, so that a private transcript stays private.
    if (!is_new) fchmod(draft_->descriptor(), existing.st_mode & ACCESSPERMS);
    return;
  }
  Descriptor memory(memfd_create("draft", MFD_CLOEXEC));
  if (memory.get() < 0) fail_to("write", path);
  draft_.emplace(std::move(memory), path);
  fifo_awaits_end_ = S_ISFIFO(existing.st_mode);
}

AtomicFile::~AtomicFile() {
  if (!draft_path_.empty()) unlink(draft_path_.c_str());
  // Opening and closing a FIFO gives a waiting reader the end of the file, so that it does not hang after a failure.
  if (fifo_awaits_end_) const Descriptor fifo(open(path_.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
}

void AtomicFile::check_writable(const std::string& path) {
  AtomicFile trial(path);
  trial.fifo_awaits_end_ = false;
}

void AtomicFile::create_draft_file() {
  const std::string folder = parent_folder(destination_);
  remove_abandoned_drafts(folder);
  // Another process may remove the draft in the moment between its creation and its lock. A new one is then made.
  // Where the file system has no locks, flock fails for every process alike, and no draft is ever removed.
  while (!exists(draft_path_)) {
    draft_path_ = std::filesystem::path(folder) / new_draft_name();
    draft_.emplace(draft_path_, O_WRONLY | O_CREAT | O_EXCL, path_);
    flock(draft_->descriptor(), LOCK_EX);
  }
}

void AtomicFile::overwrite_start(std::string_view bytes) {
  draft_->seek(0);
  draft_->write(bytes);
  draft_->seek(draft_->size());
}

void AtomicFile::commit(const std::function<void()>& while_waiting) {
  if (draft_path_.empty()) return copy_through(while_waiting);
  draft_->sync();
  move_file(draft_path_, destination_);
}

// The destination is opened without blocking, because a blocked open() or write() would not notice Ctrl-C.
Descriptor AtomicFile::open_destination(const std::function<void()>& while_waiting) const {
  const std::optional<int> standard = linked_standard_descriptor(path_);
  while (true) {
    Descriptor opened(standard ? fcntl(*standard, F_DUPFD_CLOEXEC, 0)
                               : open(path_.c_str(), O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
    if (opened.get() >= 0) return opened;
    if (errno != ENXIO || !fifo_awaits_end_) fail_to("write", path_);
    if (!while_waiting) fail("cannot write {}: it is a FIFO that nothing reads", path_);
    while_waiting();
    poll(nullptr, 0, fifo_wait_ms);
  }
}

void AtomicFile::copy_through(const std::function<void()>& while_waiting) {
  const Descriptor destination = open_destination(while_waiting);
  fifo_awaits_end_ = false;
  draft_->seek(0);
  std::array<char, 1 << 16> block{};
  while (const size_t count = draft_->read(block.data(), block.size())) {
    for (std::string_view rest(block.data(), count); !rest.empty();) {
      const ssize_t written = ::write(destination.get(), rest.data(), rest.size());
      if (written >= 0) {
        rest.remove_prefix(written);
        continue;
      }
      if (errno != EAGAIN) fail_to("write", path_);
      if (while_waiting) while_waiting();
      pollfd writable{.fd = destination.get(), .events = POLLOUT};
      poll(&writable, 1, fifo_wait_ms);
    }
  }
}

}  // namespace pinna::demo
