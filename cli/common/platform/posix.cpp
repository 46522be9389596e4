#include <dlfcn.h>
#include <fcntl.h>
#include <iconv.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <ctime>

#include "cli/common/failure.h"
#include "cli/common/platform/system.h"

namespace pinna::demo {
namespace {

bool wait_for_event(int descriptor, short event, int wait_ms) {
  pollfd waited{.fd = descriptor, .events = event};
  return poll(&waited, 1, wait_ms) > 0;
}

std::optional<int> linked_standard_descriptor(const std::string& path) {
  struct stat link{};
  struct stat target{};
  if (lstat(path.c_str(), &link) != 0 || !S_ISLNK(link.st_mode) || stat(path.c_str(), &target) != 0)
    return std::nullopt;
  if (!S_ISREG(target.st_mode) && !S_ISSOCK(target.st_mode)) return std::nullopt;
  for (const int number : {STDOUT_FILENO, STDERR_FILENO}) {
    struct stat status{};
    if (fstat(number, &status) == 0 && status.st_dev == target.st_dev && status.st_ino == target.st_ino) return number;
  }
  return std::nullopt;
}

}  // namespace

void prepare_standard_streams() {
  // open() returns the lowest free number, so going through the descriptors in order fills exactly the closed ones.
  for (const int number : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(number, F_GETFD) < 0 && open("/dev/null", number == STDIN_FILENO ? O_WRONLY : O_RDONLY) < 0)
      fail_to("open", "/dev/null");
  }
}

bool is_open_for(int descriptor, int direction) {
  const int flags = fcntl(descriptor, F_GETFL);
  return flags >= 0 && ((flags & O_ACCMODE) == direction || (flags & O_ACCMODE) == O_RDWR);
}

std::optional<int> terminal_columns(int descriptor) {
  winsize size{};
  if (isatty(descriptor) == 0) return std::nullopt;
  ioctl(descriptor, TIOCGWINSZ, &size);
  return size.ws_col;
}

void catch_signals(void (*handler)(int)) {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    // A signal that the parent process set to be ignored, as nohup does, stays ignored.
    if (std::signal(number, handler) == SIG_IGN) std::signal(number, SIG_IGN);
  }
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file sizes then fails a write too.
}

Descriptor open_file(const std::string& path, int flags) {
  constexpr mode_t readable_and_writable = 0666;  // The umask is taken off these permissions.
  return Descriptor(open(path.c_str(), flags | O_CLOEXEC, readable_and_writable));
}

Descriptor open_input(const std::string& path) {
  return path == "-" ? Descriptor(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)) : open_file(path, O_RDONLY | O_NONBLOCK);
}

Descriptor open_temporary_file() {
#ifdef __linux__
  return Descriptor(memfd_create("pinna", MFD_CLOEXEC));
#else
  std::FILE* file = std::tmpfile();
  if (file == nullptr) return Descriptor();
  Descriptor copy(fcntl(fileno(file), F_DUPFD_CLOEXEC, 0));
  std::fclose(file);
  return copy;
#endif
}

bool flush_to_disk(int descriptor) { return fsync(descriptor) == 0; }

bool lock_file(int descriptor, bool wait) { return flock(descriptor, wait ? LOCK_EX : LOCK_EX | LOCK_NB) == 0; }

bool rename_file(const std::string& from, const std::string& to) { return std::rename(from.c_str(), to.c_str()) == 0; }

bool wait_for_input(int descriptor, int wait_ms) { return wait_for_event(descriptor, POLLIN, wait_ms); }

std::string peek_input(int descriptor, size_t count) {
  std::string bytes(count, '\0');
  ssize_t got = pread(descriptor, bytes.data(), count, 0);
#ifdef __linux__
  if (std::array<int, 2> ends{}; got < 0 && pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) == 0) {
    const Descriptor copy(ends[0]);
    const Descriptor write_end(ends[1]);
    tee(descriptor, write_end.get(), count, SPLICE_F_NONBLOCK);
    got = read(copy.get(), bytes.data(), count);
  }
#endif
  bytes.resize(std::max<ssize_t>(got, 0));
  return bytes;
}

std::optional<std::string> path_for_child(int descriptor, const std::string& path) {
  if (lseek(descriptor, 0, SEEK_CUR) == 0) return path == "-" ? "/dev/stdin" : path;
  fcntl(descriptor, F_SETFL, 0);
  return std::nullopt;
}

void enlarge_pipe([[maybe_unused]] int descriptor) {
#ifdef __linux__
  fcntl(descriptor, F_SETPIPE_SZ, 1 << 20);
#endif
}

bool is_standard_stream(const std::string& path) { return linked_standard_descriptor(path).has_value(); }

Descriptor open_stream_for_writing(const std::string& path) {
  const std::optional<int> standard = linked_standard_descriptor(path);
  return standard ? Descriptor(fcntl(*standard, F_DUPFD_CLOEXEC, 0))
                  : open_file(path, O_WRONLY | O_NONBLOCK | O_NOCTTY);
}

void wait_until_writable(int descriptor, int wait_ms) { wait_for_event(descriptor, POLLOUT, wait_ms); }

std::string default_user_folder(UserFolder kind) {
  const char* home = std::getenv("HOME");
  if (home == nullptr) return {};
  if (kind == UserFolder::home) return home;
  if (kind == UserFolder::data) return fmt::format("{}/.local/share", home);
  return fmt::format("{}/{}", home, kind == UserFolder::cache ? ".cache" : ".config");
}

void* find_sdl_function(const char* name) {
#ifdef __APPLE__
  static void* const library = dlopen("libSDL2-2.0.0.dylib", RTLD_NOW);
#else
  static void* const library = dlopen("libSDL2-2.0.so.0", RTLD_NOW);
#endif
  return library != nullptr ? dlsym(library, name) : nullptr;
}

void lower_thread_priority() {
  constexpr int background_niceness = 10;
  // On Linux, this lowers the priority of this thread alone, and of the processes that it starts.
  setpriority(PRIO_PROCESS, 0, background_niceness);
}

double thread_processor_ms() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return 1e3 * static_cast<double>(time.tv_sec) + 1e-6 * static_cast<double>(time.tv_nsec);
}

std::optional<std::string> to_utf8(std::string bytes, const std::string& encoding) {
  constexpr size_t most_growth = 12;  // One byte of Tamil's TSCII can stand for four characters.
  std::string text(most_growth * bytes.size(), '\0');
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<intptr_t>(converter) == -1) fail("this system does not know the encoding {}", encoding);
  char* from = bytes.data();
  char* to = text.data();
  size_t unread = bytes.size();
  size_t room = text.size();
  iconv(converter, &from, &unread, &to, &room);
  iconv(converter, nullptr, nullptr, &to, &room);  // A converter may hold the last letter back for an accent.
  iconv_close(converter);
  return unread == 0 ? std::optional(text.substr(0, text.size() - room)) : std::nullopt;
}

}  // namespace pinna::demo
