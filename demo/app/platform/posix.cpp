// The file dialog is zenity, run as a child process, and the fonts come from Fontconfig.
#include <fontconfig/fontconfig.h>

#include "cli/common/child_process.h"
#include "cli/common/failure.h"
#include "cli/common/text.h"
#include "demo/app/platform/file_dialog.h"
#include "demo/app/platform/system_fonts.h"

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

struct FileDialog::State {
  ChildProcess process;
  std::string output;
};

FileDialog::FileDialog(Kind kind, const std::string& title, const std::string& start)
    : state_(new State{ChildProcess(zenity_command(kind, title, start))}) {}

FileDialog::~FileDialog() = default;

std::optional<std::vector<std::string>> FileDialog::poll() {
  if (state_->process.read(state_->output, dialog_read_bytes, 0)) return std::nullopt;
  const int status = state_->process.exit_status();
  if (status != 0 && status != dialog_cancelled) fail("the file dialog failed: {}", trimmed(state_->process.errors()));
  const std::vector<std::string_view> lines = split(state_->output, "\n");
  return std::vector<std::string>(lines.begin(), lines.end());
}

std::vector<FontFile> system_fonts(bool semibold, const std::string& language) {
  FcPattern* pattern =
      FcNameParse(reinterpret_cast<const FcChar8*>("Inter,Noto Sans Arabic,Noto Sans Hebrew,sans-serif"));
  FcPatternAddInteger(pattern, FC_WEIGHT, semibold ? FC_WEIGHT_SEMIBOLD : FC_WEIGHT_REGULAR);
  if (!language.empty()) FcPatternAddString(pattern, FC_LANG, reinterpret_cast<const FcChar8*>(language.c_str()));
  FcConfigSubstitute(nullptr, pattern, FcMatchPattern);
  FcDefaultSubstitute(pattern);
  FcResult result{};
  const std::unique_ptr<FcFontSet, decltype(&FcFontSetDestroy)> sorted(
      FcFontSort(nullptr, pattern, FcTrue, nullptr, &result), FcFontSetDestroy);
  FcPatternDestroy(pattern);

  std::vector<FontFile> fonts;
  for (int i = 0; sorted != nullptr && i < sorted->nfont; ++i) {
    FcChar8* path = nullptr;
    if (FcPatternGetString(sorted->fonts[i], FC_FILE, 0, &path) != FcResultMatch) continue;
    fonts.push_back({reinterpret_cast<const char*>(path)});
    FcPatternGetInteger(sorted->fonts[i], FC_INDEX, 0, &fonts.back().index);
  }
  return fonts;
}

}  // namespace pinna::demo
