#include "cli/common/audio_input.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <string_view>

#include "cli/common/failure.h"
#include "cli/common/ffmpeg_decoder.h"
#include "cli/common/platform/system.h"

namespace pinna::demo {
namespace {

struct stat status_of(const std::string& path) {
  struct stat status{};
  if ((path == "-" ? fstat(STDIN_FILENO, &status) : stat(path.c_str(), &status)) != 0)
    fail_to("read", input_name(path));
  return status;
}

// An Ogg file opens with one short page for each of its streams, flagged "beginning of stream" (RFC 3533). So a file
// has several streams side by side if its second page has that flag too.
bool is_multiplexed_ogg(const std::string& path) {
  constexpr std::string_view first_page_start{"OggS\0\2", 6};  // the signature, the version and the flag
  constexpr size_t searched_bytes = 512;
  std::string start(searched_bytes, '\0');
  start.resize(File(path, O_RDONLY).read(start.data(), start.size()));
  return start.starts_with(first_page_start) && start.find(first_page_start, 1) != std::string::npos;
}

}  // namespace

std::string input_name(const std::string& path) { return path == "-" ? "standard input" : path; }

void check_input(const std::string& path) {
  const struct stat status = status_of(path);
  if (S_ISDIR(status.st_mode)) fail("{} is a folder, not an audio file", input_name(path));
  if (S_ISREG(status.st_mode) && status.st_size == 0) fail("{} is empty", input_name(path));
  if (path == "-" && !is_open_for(STDIN_FILENO, O_RDONLY)) fail("standard input is closed");
  if (path != "-" && access(path.c_str(), R_OK) != 0) fail_to("read", path);
}

bool is_pipe(const std::string& path) { return path == "-" || !S_ISREG(status_of(path).st_mode); }

bool suits_library(const std::string& path, const InputOptions& options) {
  if (is_pipe(path)) return options.track <= 1 && !ffmpeg_is_installed();
  return options.is_raw() || (options.track <= 1 && !is_multiplexed_ogg(path));
}

}  // namespace pinna::demo
