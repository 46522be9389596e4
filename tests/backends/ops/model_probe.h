// Runs a Whisper model on one device in a way that exposes its encoder's frames and its logits.
#pragma once

#include "models/whisper/network.h"
#include "models/whisper/rules.h"

namespace pinna::test {

class ModelProbe {
 public:
  ModelProbe(DeviceQueue& queue, const whisper::Checkpoint& checkpoint, const whisper::Tokenizer& tokenizer,
             Precision precision);

  // Returns the encoder's frames for one full window. The calls below then attend to that window.
  std::vector<float> encode(const std::vector<float>& mel);

  // Returns the logits after each token. The tokens are fed `rows_at_once` at a time: 1 runs the kernels of a decoder
  // step, and all at once runs those of a prompt.
  std::vector<float> logits(const TokenIds& tokens, int64_t rows_at_once, int32_t self_slot = 0);

  // Decodes with timestamps, under the model's own rules.
  TokenIds transcribe(const TokenIds& prompt, int beams);

 private:
  DeviceQueue& queue_;
  const whisper::ModelWeights weights_;
  whisper::KvCaches caches_;
  StepRunner steps_;
  const std::shared_ptr<const CrossKvLease> window_;
  ScratchArena arena_;
};

}  // namespace pinna::test
