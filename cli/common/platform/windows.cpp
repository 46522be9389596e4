// utf8.manifest makes UTF-8 the programs' code page, so the narrow functions of Windows take Pinna's strings as they
// are.
#include <fcntl.h>
#include <io.h>
#include <unistd.h>
#include <windows.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <map>

#include "cli/common/failure.h"
#include "cli/common/platform/system.h"

namespace pinna::demo {
namespace {

constexpr DWORD share_all = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

// Returns 0 for an unknown name.
UINT code_page_of(const std::string& encoding) {
  const std::map<std::string, UINT> named = {{"SHIFT_JIS", 932}, {"GBK", 936},      {"GB2312", 936},
                                             {"EUC-KR", 949},    {"BIG5", 950},     {"KOI8-R", 20866},
                                             {"LATIN1", 28591},  {"GB18030", 54936}};
  const std::map<std::string, UINT> numbered = {{"WINDOWS-", 0}, {"CP", 0}, {"ISO-8859-", 28590}};
  for (const auto& [prefix, first] : numbered) {
    if (encoding.starts_with(prefix)) return first + std::strtoul(encoding.c_str() + prefix.size(), nullptr, 10);
  }
  return named.contains(encoding) ? named.at(encoding) : 0;
}

HANDLE handle_of(int descriptor) { return reinterpret_cast<HANDLE>(_get_osfhandle(descriptor)); }

// Returns `succeeded`, and if that is false, translates the last error of Windows into errno.
bool with_errno(bool succeeded) {
  if (succeeded) return true;
  const std::error_condition cause = std::system_category().default_error_condition(static_cast<int>(GetLastError()));
  errno = cause.category() == std::generic_category() ? cause.value() : EIO;
  return false;
}

Descriptor descriptor_of(HANDLE handle, int flags) {
  if (!with_errno(handle != INVALID_HANDLE_VALUE)) return Descriptor();
  return Descriptor(_open_osfhandle(reinterpret_cast<intptr_t>(handle), flags | O_BINARY | O_NOINHERIT));
}

DWORD disposition_of(int flags) {
  if ((flags & O_CREAT) == 0) return OPEN_EXISTING;
  return (flags & O_EXCL) != 0 ? CREATE_NEW : OPEN_ALWAYS;
}

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

// The C library keeps descriptors 0 to 2 reserved, even in a program that has no console.
void prepare_standard_streams() {
  for (const int number : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) _setmode(number, O_BINARY);
  static const UINT earlier_code_page = GetConsoleOutputCP();
  if (SetConsoleOutputCP(CP_UTF8)) std::atexit([] { SetConsoleOutputCP(earlier_code_page); });
  for (const int number : {STDOUT_FILENO, STDERR_FILENO}) {
    DWORD mode = 0;
    if (GetConsoleMode(handle_of(number), &mode))
      SetConsoleMode(handle_of(number), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
  }
}

bool is_open_for(int descriptor, int /*direction*/) { return GetFileType(handle_of(descriptor)) != FILE_TYPE_UNKNOWN; }

std::optional<int> terminal_columns(int descriptor) {
  CONSOLE_SCREEN_BUFFER_INFO console{};
  if (!GetConsoleScreenBufferInfo(handle_of(descriptor), &console)) return std::nullopt;
  return console.srWindow.Right - console.srWindow.Left + 1;
}

// The C library's signal() would forget the handler after the first Ctrl-C.
void catch_signals(void (*handler)(int)) {
  static void (*const kept)(int) = handler;
  SetConsoleCtrlHandler(
      [](DWORD) -> BOOL {
        kept(SIGINT);
        return TRUE;
      },
      TRUE);
}

Descriptor open_file(const std::string& path, int flags) {
  const DWORD access = (flags & O_ACCMODE) == O_RDONLY ? GENERIC_READ : GENERIC_WRITE;
  return descriptor_of(
      CreateFileA(path.c_str(), access, share_all, nullptr, disposition_of(flags), FILE_ATTRIBUTE_NORMAL, nullptr),
      flags & (O_ACCMODE | O_APPEND));
}

Descriptor open_input(const std::string& path) {
  return path == "-" ? Descriptor(_dup(STDIN_FILENO)) : open_file(path, O_RDONLY);
}

Descriptor open_temporary_file() {
  std::array<char, MAX_PATH + 1> folder{};
  std::array<char, MAX_PATH + 1> path{};
  if (!with_errno(GetTempPathA(folder.size(), folder.data()) != 0 &&
                  GetTempFileNameA(folder.data(), "pin", 0, path.data()) != 0)) {
    return Descriptor();
  }
  return descriptor_of(CreateFileA(path.data(), GENERIC_READ | GENERIC_WRITE, share_all, nullptr, CREATE_ALWAYS,
                                   FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE, nullptr),
                       O_RDWR);
}

bool flush_to_disk(int descriptor) { return _commit(descriptor) == 0; }

// A lock on Windows keeps others from reading the bytes that it covers, so it is put on a byte far past the end.
bool lock_file(int descriptor, bool wait) {
  OVERLAPPED place{};
  place.OffsetHigh = INT32_MAX;
  if (LockFileEx(handle_of(descriptor), LOCKFILE_EXCLUSIVE_LOCK | (wait ? 0 : LOCKFILE_FAIL_IMMEDIATELY), 0, 1, 0,
                 &place))
    return true;
  errno = GetLastError() == ERROR_LOCK_VIOLATION ? EWOULDBLOCK : EIO;
  return false;
}

bool rename_file(const std::string& from, const std::string& to) {
  return with_errno(MoveFileExA(from.c_str(), to.c_str(), MOVEFILE_REPLACE_EXISTING));
}

// Windows cannot wait for a pipe to have bytes without reading them. A peek that fails means a file, or a pipe's end.
bool wait_for_input(int descriptor, int wait_ms) {
  DWORD available = 0;
  if (!PeekNamedPipe(handle_of(descriptor), nullptr, 0, nullptr, &available, nullptr) || available > 0) return true;
  Sleep(wait_ms);
  return false;
}

std::string peek_input(int descriptor, size_t count) {
  std::string bytes(count, '\0');
  DWORD got = 0;
  if (GetFileType(handle_of(descriptor)) == FILE_TYPE_DISK) {
    const int64_t position = _telli64(descriptor);
    got = std::max(_read(descriptor, bytes.data(), count), 0);
    _lseeki64(descriptor, position, SEEK_SET);
  } else {
    PeekNamedPipe(handle_of(descriptor), bytes.data(), count, &got, nullptr, nullptr);
  }
  bytes.resize(got);
  return bytes;
}

std::optional<std::string> path_for_child(int descriptor, const std::string& path) {
  if (path == "-" || GetFileType(handle_of(descriptor)) != FILE_TYPE_DISK) return std::nullopt;
  return path;
}

// A pipe's size is fixed when it is made.
void enlarge_pipe(int /*descriptor*/) {}

bool is_standard_stream(const std::string& /*path*/) { return false; }

Descriptor open_stream_for_writing(const std::string& path) { return open_file(path, O_WRONLY); }

// Writes block on Windows, so none is ever refused for now.
void wait_until_writable(int /*descriptor*/, int wait_ms) { Sleep(wait_ms); }

std::string default_user_folder(UserFolder kind) {
  if (kind == UserFolder::home) return environment_variable("USERPROFILE");
  return environment_variable(kind == UserFolder::config ? "APPDATA" : "LOCALAPPDATA");
}

void* find_sdl_function(const char* name) {
  static const HMODULE library = LoadLibraryExA("SDL2.dll", nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
  return library != nullptr ? reinterpret_cast<void*>(GetProcAddress(library, name)) : nullptr;
}

void lower_thread_priority() { SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_BELOW_NORMAL); }

double thread_processor_ms() {
  constexpr double ticks_per_ms = 1e4;
  std::array<FILETIME, 4> times{};
  auto& [created, ended, in_kernel, in_program] = times;
  GetThreadTimes(GetCurrentThread(), &created, &ended, &in_kernel, &in_program);
  const auto ticks = [](FILETIME time) { return uint64_t{time.dwHighDateTime} << 32 | time.dwLowDateTime; };
  return static_cast<double>(ticks(in_kernel) + ticks(in_program)) / ticks_per_ms;
}

std::optional<std::string> to_utf8(std::string bytes, const std::string& encoding) {
  const UINT code_page = code_page_of(encoding);
  if (IsValidCodePage(code_page) == 0) fail("this system does not know the encoding {}", encoding);
  const int size = static_cast<int>(bytes.size());
  std::wstring wide(size, L'\0');
  const int units = MultiByteToWideChar(code_page, MB_ERR_INVALID_CHARS, bytes.data(), size, wide.data(), size);
  if (units == 0) return std::nullopt;
  std::string text(3 * units, '\0');
  text.resize(WideCharToMultiByte(CP_UTF8, 0, wide.data(), units, text.data(), 3 * units, nullptr, nullptr));
  return text;
}

}  // namespace pinna::demo
