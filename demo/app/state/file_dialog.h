// Shows a file dialog by running zenity as a child process, so that the app keeps drawing while it is open.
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

  // Returns nothing while the dialog is open. Then it returns the chosen paths, or an empty list if the user cancelled.
  std::optional<std::vector<std::string>> poll();

 private:
  ChildProcess process_;
  std::string output_;
};

}  // namespace pinna::demo
