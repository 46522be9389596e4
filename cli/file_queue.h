// Works through the input files. Several are with the engine at once, so that they share its passes, but they are
// printed in order, and one that fails does not stop the rest.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "cli/session.h"

namespace pinna::demo {

// What a subcommand does with one file. Whatever fails here fails that file.
class FileTask {
 public:
  virtual ~FileTask() = default;

  virtual pinna_job submit(const pinna_audio& audio) = 0;
  virtual void handle(const pinna_event& event) = 0;
  // After the DONE event: puts the outputs in place.
  virtual void finish() = 0;

  std::string unprinted;  // for standard output, when this file's turn comes
};

// Fails, as the first of them does, if no input can be read: that is not worth a model's download or load.
void require_an_input(const Arguments& arguments);

// `make_task` is given an index into the operands. Returns whether every file succeeded.
bool run_files(Session& session, const Arguments& arguments,
               const std::function<std::unique_ptr<FileTask>(size_t)>& make_task);

}  // namespace pinna::demo
