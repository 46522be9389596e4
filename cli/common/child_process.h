// Another program, whose output is read as it comes. No shell is involved.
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
  // Ends the child if it still runs.
  ~ChildProcess();

  // Appends up to `most` bytes of its standard output, waiting up to `wait_ms` for the first. False at the end.
  bool read(std::string& output, size_t most, int wait_ms);

  // Once read() has given false: its exit status, or -1 if a signal ended it.
  int exit_status();

  // The start of what it has written to standard error.
  std::string errors() const;

 private:
  Descriptor output_;
  Descriptor errors_;
  pid_t id_ = 0;
  std::optional<int> exit_status_;
};

}  // namespace pinna::demo
