// Runs another program, without a shell, and reads its output as it comes.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "cli/common/files.h"

namespace pinna::demo {

class ChildProcess {
 public:
  // The first argument is looked up on the PATH. The child shares our standard input.
  explicit ChildProcess(const std::vector<std::string>& arguments);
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
  Descriptor output_;
  Descriptor errors_;
  pid_t id_ = 0;
  std::optional<int> exit_status_;
};

}  // namespace pinna::demo
