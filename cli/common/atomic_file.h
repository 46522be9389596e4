// An output that appears whole or not at all.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "cli/common/files.h"

namespace pinna::demo {

// The bytes go to a hidden draft beside the destination, which commit() renames into place. A symbolic link is
// followed, not replaced. A FIFO or a device must not be replaced either, so its draft is a temporary file, and
// commit() copies it through. Without commit() the destination stays as it was.
class AtomicFile {
 public:
  // The first AtomicFile of a process in each folder also removes the drafts that killed processes left there.
  explicit AtomicFile(const std::string& path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  // Fails as the constructor would, but leaves the destination and any reader of it alone.
  static void check_writable(const std::string& path);

  void write(std::string_view bytes) { draft_->write(bytes); }
  void overwrite_start(std::string_view bytes);

  // While a FIFO has no reader or is full, `while_waiting` is called often, and may throw to give up. Without that
  // function, a FIFO that has no reader is an error.
  void commit(const std::function<void()>& while_waiting = nullptr);

 private:
  void create_draft_file();
  Descriptor open_destination(const std::function<void()>& while_waiting) const;
  void copy_through(const std::function<void()>& while_waiting);

  std::string path_;
  std::string destination_;
  std::string draft_path_;  // This is empty if the draft has no name.
  std::optional<File> draft_;
  bool fifo_awaits_end_ = false;
};

}  // namespace pinna::demo
