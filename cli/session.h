// The engine and the model of one run of the program.
#pragma once

#include <string>
#include <vector>

#include "cli/arguments.h"
#include "cli/common/clock.h"
#include "pinna/pinna.hpp"

namespace pinna::demo {

// Downloads with a progress bar.
void pull_model(const ModelLocation& model, bool quiet);

class Session {
 public:
  explicit Session(const Arguments& arguments);

  // Downloads it first if need be.
  void load_model();

  // The next event, or null after a while. Throws Interrupted.
  const pinna_event* next_event(int wait_ms = 50);

  // The job's DONE event. Its warnings, such as why a GPU was passed over, become notes; other events are dropped.
  const pinna_event& finish(pinna_job job);

  // A line on standard error, unless the run is quiet.
  void note(const std::string& line) const;

  Engine& engine() { return engine_; }
  pinna_model model() const { return model_; }
  const pinna_model_info& model_info() const { return *engine_.describe_model(model_); }
  const TranscribeOptions& decoding() const { return decoding_; }

 private:
  void choose_numbered_gpu(ModelOptions& options);

  const Arguments& arguments_;
  std::vector<std::string> commands_;
  std::vector<const char*> command_pointers_;
  std::vector<const char*> boost_pointers_;
  TranscribeOptions decoding_;
  Engine engine_;
  pinna_model model_ = 0;
};

}  // namespace pinna::demo
