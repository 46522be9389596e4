// Runs another program, without a shell, and reads its output as it comes. libuv does so on every system.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

namespace pinna::demo {

class ChildProcess {
 public:
  // The first argument is looked up on the PATH. The descriptor `input` becomes the child's standard input, and with -1
  // it has none.
  explicit ChildProcess(const std::vector<std::string>& arguments, int input = -1);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  // Kills the child if it still runs.
  ~ChildProcess();

  // Appends up to `most` bytes of the child's standard output, waiting up to `wait_ms` for the first. Returns false at
  // the end of that output.
  bool read(std::string& output, size_t most, int wait_ms);

  // Waits for the child to end, and returns its exit status, or -1 if a signal ended it.
  int exit_status();

  // Returns all that the child has written to standard error so far.
  std::string errors() const;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace pinna::demo
