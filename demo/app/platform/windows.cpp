// The file dialog is the common one of Windows, run on a thread of its own, and the fonts come from the registry.
#include <windows.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <future>

#include "cli/common/files.h"
#include "cli/common/native_path.h"
#include "demo/app/platform/file_dialog.h"
#include "demo/app/platform/system_fonts.h"

namespace pinna::demo {
namespace {

namespace fs = std::filesystem;

// The dialog writes one path, or else a folder and then several names. Each ends in a zero, and an empty one ends all.
std::vector<std::string> chosen_paths(const wchar_t* list) {
  const fs::path first(list);
  std::vector<std::string> paths;
  for (list += std::wcslen(list) + 1; *list != 0; list += std::wcslen(list) + 1)
    paths.push_back((first / list).string());
  if (paths.empty()) paths.push_back(first.string());
  return paths;
}

std::vector<std::string> run_dialog(FileDialog::Kind kind, const fs::path& title, fs::path start) {
  constexpr size_t list_characters = 1 << 16;
  const bool saves = kind == FileDialog::Kind::save;
  std::wstring list = start.make_preferred().filename().wstring();
  list.resize(list_characters);
  const fs::path folder = start.parent_path();
  const fs::path extension = start.extension().wstring().erase(0, 1);
  OPENFILENAMEW dialog{.lStructSize = sizeof(OPENFILENAMEW),
                       .lpstrFile = list.data(),
                       .nMaxFile = list_characters - 1,
                       .lpstrInitialDir = folder.c_str(),
                       .lpstrTitle = title.c_str(),
                       .Flags = OFN_EXPLORER | OFN_NOCHANGEDIR,
                       .lpstrDefExt = saves ? extension.c_str() : nullptr};
  dialog.Flags |= saves ? OFN_OVERWRITEPROMPT : OFN_FILEMUSTEXIST;
  if (kind == FileDialog::Kind::open_many) dialog.Flags |= OFN_ALLOWMULTISELECT;
  CoInitializeEx(nullptr, COINIT_APARTMENTTHREADED);
  const bool accepted = saves ? GetSaveFileNameW(&dialog) : GetOpenFileNameW(&dialog);
  CoUninitialize();
  if (!accepted) return {};
  // Only a list of several files is sure to end in two zeros.
  return kind == FileDialog::Kind::open_many ? chosen_paths(list.c_str())
                                             : std::vector{fs::path(list.c_str()).string()};
}

// Each value of this key names a font's file, which lies in the Fonts folder unless the name is a whole path.
std::vector<FontFile> registered_fonts() {
  std::array<char, MAX_PATH> windows{};
  GetWindowsDirectoryA(windows.data(), windows.size());
  HKEY key = nullptr;
  RegOpenKeyExA(HKEY_LOCAL_MACHINE, R"(Software\Microsoft\Windows NT\CurrentVersion\Fonts)", 0, KEY_READ, &key);
  std::vector<FontFile> fonts;
  for (DWORD index = 0; key != nullptr; ++index) {
    std::array<char, 1024> name{};
    std::array<char, 1024> file{};
    DWORD name_size = name.size();
    DWORD file_size = file.size() - 1;
    const LSTATUS status = RegEnumValueA(key, index, name.data(), &name_size, nullptr, nullptr,
                                         reinterpret_cast<BYTE*>(file.data()), &file_size);
    if (status == ERROR_SUCCESS)
      fonts.push_back({(native_path(windows.data()) / "Fonts" / native_path(file.data())).string()});
    if (status != ERROR_SUCCESS && status != ERROR_MORE_DATA) break;
  }
  RegCloseKey(key);
  return fonts;
}

}  // namespace

struct FileDialog::State {
  std::atomic<DWORD> thread = 0;
  std::future<std::vector<std::string>> paths;
};

FileDialog::FileDialog(Kind kind, const std::string& title, const std::string& start)
    : state_(std::make_unique<State>()) {
  state_->paths = std::async(std::launch::async, [state = state_.get(), kind, title, start] {
    state->thread = GetCurrentThreadId();
    return run_dialog(kind, native_path(title), native_path(start));
  });
}

FileDialog::~FileDialog() {
  const auto close = [](HWND window, LPARAM) -> BOOL { return PostMessageW(window, WM_CLOSE, 0, 0); };
  while (state_->paths.valid() && state_->paths.wait_for(std::chrono::milliseconds(10)) != std::future_status::ready) {
    if (state_->thread != 0) EnumThreadWindows(state_->thread, close, 0);
  }
}

std::optional<std::vector<std::string>> FileDialog::poll() {
  if (state_->paths.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return std::nullopt;
  return state_->paths.get();
}

std::vector<FontFile> system_fonts(bool semibold, const std::string& language) {
  const char* east_asian = language == "ja"      ? "YuGothR.ttc"
                           : language == "ko"    ? "malgun.ttf"
                           : language == "zh-hk" ? "msjh.ttc"
                                                 : "msyh.ttc";
  const std::array preferred{semibold ? "seguisb.ttf" : "segoeui.ttf",
                             semibold ? "tahomabd.ttf" : "tahoma.ttf",
                             east_asian,
                             "Nirmala.ttf",
                             "Nirmala.ttc",
                             "LeelawUI.ttf",
                             "seguiemj.ttf"};
  const auto rank = [&](const FontFile& font) {
    const auto is_it = [&](const char* name) { return lstrcmpiA(name, file_name(font.path).c_str()) == 0; };
    return std::ranges::find_if(preferred, is_it);
  };
  std::vector<FontFile> fonts = registered_fonts();
  std::ranges::stable_sort(fonts, {}, rank);
  return fonts;
}

}  // namespace pinna::demo
