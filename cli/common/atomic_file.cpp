#include "cli/common/atomic_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <mutex>
#include <random>
#include <set>
#include <thread>

#include "cli/common/failure.h"
#include "cli/common/native_path.h"
#include "cli/common/platform/system.h"

namespace pinna::demo {
namespace {

namespace fs = std::filesystem;

constexpr int fifo_wait_ms = 20;

// A draft is not named after its destination, whose name may already be as long as the file system allows.
std::string new_draft_name() { return fmt::format(".pinna-draft-{:08x}.part", std::random_device()()); }

bool is_draft_name(const std::string& name) {
  return name.starts_with(".pinna-draft-") && name.ends_with(".part") && name.size() == new_draft_name().size();
}

// A process holds a lock on each of its drafts, and the kernel releases the lock however the process ends. So a draft
// that can be locked has been abandoned.
void remove_abandoned_drafts(const std::string& folder) {
  static std::mutex mutex;
  static std::set<std::string> cleaned_folders;
  const std::scoped_lock lock(mutex);
  if (!cleaned_folders.insert(folder).second) return;
  std::error_code error;
  for (fs::directory_iterator entry(native_path(folder), error), end; entry != end; entry.increment(error)) {
    const std::string path = entry->path().string();
    if (!is_draft_name(file_name(path)) || !fs::is_regular_file(entry->symlink_status(error))) continue;
    const Descriptor draft = open_file(path, O_WRONLY);
    if (draft.get() >= 0 && lock_file(draft.get(), /*wait=*/false)) unlink(path.c_str());
  }
}

}  // namespace

AtomicFile::AtomicFile(const std::string& path) : path_(path), destination_(resolved_path(path)) {
  std::error_code error;
  const fs::file_status existing = fs::status(native_path(path), error);
  const bool is_new = !fs::exists(existing);
  if (is_new && error != std::errc::no_such_file_or_directory) fail("cannot write {}: {}", path, error.message());
  if (fs::is_directory(existing)) fail_to("write", path, EISDIR);
  if (!is_new && access(path.c_str(), W_OK) != 0) fail_to("write", path);

  if (is_new || (fs::is_regular_file(existing) && !is_standard_stream(path))) {
    create_draft_file();
    // The new file gets the old one's permissions, so that a private transcript stays private.
    if (!is_new) fs::permissions(native_path(draft_path_), existing.permissions() & fs::perms::all, error);
    return;
  }
  Descriptor temporary = open_temporary_file();
  if (temporary.get() < 0) fail_to("write", path);
  draft_.emplace(std::move(temporary), path);
  fifo_awaits_end_ = fs::is_fifo(existing);
}

AtomicFile::~AtomicFile() {
  if (!draft_path_.empty()) unlink(draft_path_.c_str());
  // Opening and closing a FIFO gives a waiting reader the end of the file, so that it does not hang after a failure.
  if (fifo_awaits_end_) open_stream_for_writing(path_);
}

void AtomicFile::check_writable(const std::string& path) {
  AtomicFile trial(path);
  trial.fifo_awaits_end_ = false;
}

void AtomicFile::create_draft_file() {
  const std::string folder = parent_folder(destination_);
  remove_abandoned_drafts(folder);
  // Another process may remove the draft in the moment between its creation and its lock. A new one is then made.
  // Where the file system has no locks, locking fails for every process alike, and no draft is ever removed.
  while (!exists(draft_path_)) {
    draft_path_ = (native_path(folder) / new_draft_name()).string();
    draft_.emplace(draft_path_, O_WRONLY | O_CREAT | O_EXCL, path_);
    lock_file(draft_->descriptor(), /*wait=*/true);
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
  while (true) {
    Descriptor opened = open_stream_for_writing(path_);
    if (opened.get() >= 0) return opened;
    if (errno != ENXIO || !fifo_awaits_end_) fail_to("write", path_);
    if (!while_waiting) fail("cannot write {}: it is a FIFO that nothing reads", path_);
    while_waiting();
    std::this_thread::sleep_for(std::chrono::milliseconds(fifo_wait_ms));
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
      wait_until_writable(destination.get(), fifo_wait_ms);
    }
  }
}

}  // namespace pinna::demo
