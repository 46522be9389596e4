// Works through the input files. Several are submitted at once, so that the engine can batch them, but their results
// are printed in the order given. A file that fails does not stop the others.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "cli/session.h"

namespace pinna::demo {

// A subcommand's work on one file. A Failure thrown by one of these functions ends that file alone.
class FileTask {
 public:
  virtual ~FileTask() = default;

  virtual pinna_job submit(const pinna_audio& audio) = 0;
  virtual void handle(const pinna_event& event) = 0;
  // Completes the output files. This is called after the job's DONE event.
  virtual void finish() = 0;

  std::string unprinted;  // This text goes to standard output once all earlier files have been printed.
};

// Fails with the first input's error if no input at all can be read, so that no model is downloaded or loaded in vain.
void require_an_input(const Arguments& arguments);

// `make_task` is given the file's index among the operands. Returns whether every file succeeded.
bool run_files(Session& session, const Arguments& arguments,
               const std::function<std::unique_ptr<FileTask>(size_t)>& make_task);

}  // namespace pinna::demo
