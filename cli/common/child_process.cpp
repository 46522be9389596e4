#include "cli/common/child_process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "cli/common/failure.h"

namespace pinna::demo {
namespace {

constexpr int pipe_bytes = 1 << 20;  // A large pipe lets a decoder work well ahead of its reader.

}  // namespace

// Standard error goes to a file in memory, so the child never waits for us to read it.
ChildProcess::ChildProcess(const std::vector<std::string>& arguments) : errors_(memfd_create("errors", MFD_CLOEXEC)) {
  std::array<int, 2> ends{};
  if (errors_.get() < 0 || pipe2(ends.data(), O_CLOEXEC) != 0) fail_to("run", arguments[0]);
  output_ = Descriptor(ends[0]);
  const Descriptor write_end(ends[1]);
  fcntl(output_.get(), F_SETPIPE_SZ, pipe_bytes);

  std::vector<char*> pointers(arguments.size() + 1);
  for (size_t i = 0; i < arguments.size(); ++i) pointers[i] = const_cast<char*>(arguments[i].c_str());

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, write_end.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors_.get(), STDERR_FILENO);
  const int error = posix_spawnp(&id_, pointers[0], &actions, nullptr, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error == ENOENT) fail("{} is needed for this, and is not installed", arguments[0]);
  if (error != 0) fail_to("run", arguments[0], error);
}

ChildProcess::~ChildProcess() {
  if (!exit_status_) kill(id_, SIGKILL);
  exit_status();
}

bool ChildProcess::read(std::string& output, size_t most, int wait_ms) {
  pollfd readable{.fd = output_.get(), .events = POLLIN};
  if (poll(&readable, 1, wait_ms) <= 0) return true;
  const size_t start = output.size();
  output.resize(start + most);
  const ssize_t count = ::read(output_.get(), output.data() + start, most);
  output.resize(start + std::max<ssize_t>(count, 0));
  return count > 0;
}

int ChildProcess::exit_status() {
  if (!exit_status_) {
    int status = 0;
    while (waitpid(id_, &status, 0) < 0 && errno == EINTR) continue;
    exit_status_ = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }
  return *exit_status_;
}

std::string ChildProcess::errors() const {
  struct stat status{};
  fstat(errors_.get(), &status);
  std::string text(status.st_size, '\0');
  text.resize(std::max<ssize_t>(pread(errors_.get(), text.data(), text.size(), 0), 0));
  return text;
}

}  // namespace pinna::demo
