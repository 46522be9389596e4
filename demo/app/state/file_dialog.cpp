#include "demo/app/state/file_dialog.h"

#include "cli/common/failure.h"
#include "cli/common/text.h"

namespace pinna::demo {
namespace {

constexpr int dialog_cancelled = 1;
constexpr size_t dialog_read_bytes = 1 << 16;

std::vector<std::string> zenity_command(FileDialog::Kind kind, const std::string& title, const std::string& start) {
  std::vector<std::string> command{"zenity", "--file-selection", "--title=" + title, "--filename=" + start};
  if (kind == FileDialog::Kind::open_many) command.insert(command.end(), {"--multiple", "--separator=\n"});
  if (kind == FileDialog::Kind::save) command.insert(command.end(), {"--save", "--confirm-overwrite"});
  return command;
}

}  // namespace

FileDialog::FileDialog(Kind kind, const std::string& title, const std::string& start)
    : process_(zenity_command(kind, title, start)) {}

std::optional<std::vector<std::string>> FileDialog::poll() {
  if (process_.read(output_, dialog_read_bytes, 0)) return std::nullopt;
  const int status = process_.exit_status();
  if (status != 0 && status != dialog_cancelled) fail("the file dialog failed: {}", trimmed(process_.errors()));
  const std::vector<std::string_view> lines = split(output_, "\n");
  return std::vector<std::string>(lines.begin(), lines.end());
}

}  // namespace pinna::demo
