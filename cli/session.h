// Holds the engine and the model for one run of the command.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/arguments.h"
#include "cli/common/clock.h"
#include "pinna/pinna.hpp"

namespace pinna::demo {

// Downloads a model, with a progress bar unless `quiet` is set.
void pull_model(const ModelLocation& model, bool quiet);

class Session {
 public:
  explicit Session(const Arguments& arguments);

  // Loads the models that the arguments name, and first downloads any that is not in the cache. It also enrols
  // the voices.
  void load_model();

  // Returns the next event, or null if none arrives within `wait_ms`. Throws Interrupted after Ctrl-C.
  const pinna_event* next_event(int wait_ms = 50);

  // Waits for a job and returns its DONE event, or fails with its error. The job's warnings, such as why a GPU was not
  // used, are printed with note() if it `warns`. Its progress is shown if it has a `label`. All other events are
  // dropped.
  const pinna_event& finish(pinna_job job, const std::string& label = "", bool warns = true);

  // Writes a line to standard error, unless --no-prints was given.
  void note(const std::string& line) const;

  Engine& engine() { return engine_; }
  pinna_model model() const { return model_; }
  const pinna_model_info& model_info() const { return *engine_.describe_model(model_); }
  // Returns the type of the weights as whisper-cli numbers it, if the model is a ggml file.
  std::optional<int32_t> ggml_ftype() const { return ggml_ftype_; }
  const TranscribeOptions& decoding() const { return decoding_; }

 private:
  pinna_model load(const ModelLocation& location);
  std::vector<float> embed_clip(pinna_model encoder, const std::string& path);
  void choose_numbered_gpu(ModelOptions& options);

  const Arguments& arguments_;
  std::vector<std::string> commands_;
  std::string templates_;
  std::vector<const char*> command_pointers_;
  std::vector<const char*> boost_pointers_;
  std::vector<std::vector<float>> embeddings_;
  std::vector<pinna_voice> voices_;
  TranscribeOptions decoding_;
  Engine engine_;
  pinna_model model_ = 0;
  std::optional<int32_t> ggml_ftype_;
};

}  // namespace pinna::demo
