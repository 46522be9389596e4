// A model on one device, opened up so that its encoder's frames and its logits can be read.
#pragma once

#include "models/whisper/step_pass.h"

namespace pinna::test {

class ModelProbe {
 public:
  ModelProbe(DeviceQueue& queue, const whisper::Checkpoint& checkpoint, const whisper::Tokenizer& tokenizer,
             Precision precision);

  // Of one full window, which the calls below then listen to.
  std::vector<float> encode(const std::vector<float>& mel);

  // The logits after each token, when the tokens are fed `rows_at_once` at a time: 1 as in steps, all as in a prompt.
  std::vector<float> logits(const TokenIds& tokens, int64_t rows_at_once, int32_t text_slot = 0);

  // By the model's own rules, with timestamps.
  TokenIds transcribe(const TokenIds& prompt, int beams);

 private:
  using DeviceLock = DeviceLock;

  DeviceQueue& queue_;
  const whisper::ModelWeights weights_;
  std::optional<whisper::Workspace> workspace_;
  std::optional<whisper::StepPass> steps_;
  std::shared_ptr<const whisper::Window> window_;
  ScratchArena arena_;
};

}  // namespace pinna::test
