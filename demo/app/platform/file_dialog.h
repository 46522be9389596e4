// Shows a file dialog of the desktop's own, while the app keeps drawing.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace pinna::demo {

class FileDialog {
 public:
  enum class Kind { open_one, open_many, save };

  // `start` is a file, or a folder with a slash at its end.
  FileDialog(Kind kind, const std::string& title, const std::string& start);
  // Closes the dialog if it is still open.
  ~FileDialog();

  // Returns nothing while the dialog is open. Then it returns the chosen paths, or an empty list if the user cancelled.
  std::optional<std::vector<std::string>> poll();

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace pinna::demo
