// The desktop's file dialog, from zenity as a child process, so that frames go on while it is open.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/common/child_process.h"

namespace pinna::demo {

class FileDialog {
 public:
  enum class Kind { open_one, open_many, save };

  // `start` is a file, or a folder with a slash at its end.
  FileDialog(Kind kind, const std::string& title, const std::string& start);

  // Empty while it is open; then the paths, or none if it was cancelled.
  std::optional<std::vector<std::string>> poll();

 private:
  ChildProcess process_;
  std::string output_;
};

}  // namespace pinna::demo
