// A loaded model's tokenizer, weights and passes. One Session serves all its jobs, from their own threads.
#pragma once

#include "models/parakeet/clip_pass.h"
#include "models/parakeet/features.h"
#include "models/parakeet/stream_pass.h"
#include "models/speech_model.h"
#include "text/sentencepiece.h"

namespace pinna::parakeet {

class Session {
 public:
  // The queue must outlive the session.
  Session(const Checkpoint& checkpoint, ModelInfo info, DeviceQueue& queue, Listener& listener,
          const JobContext& job_context);

  const ModelInfo& info() const { return info_; }
  const Config& config() const { return weights_.config; }
  const ModelWeights& weights() const { return weights_; }
  DeviceQueue& queue() const { return queue_; }
  const Features& features() const { return features_; }
  const SentencePiece& tokenizer() const { return tokenizer_; }
  const LabelVocabulary& vocabulary() const { return vocabulary_; }
  // Returns the language that a token names, as a multilingual Nemotron's "<de-DE>" does, or else nothing.
  std::optional<std::string> language_named_by(int32_t token) const;

  // Runs the model on a chunk of any length, and returns `wanted` with the results. An empty chunk gives none.
  std::shared_ptr<const Clip> run(const AudioChunk& chunk, Clip wanted, const JobContext& job_context);

  // Only a cache-aware transducer has this.
  StreamPass& stream_pass() { return *stream_pass_; }

 private:
  ClipPass& pass_for(const JobContext& job_context);

  const ModelInfo info_;
  DeviceQueue& queue_;
  const Features features_;
  const std::vector<std::string> pieces_;
  const SentencePiece tokenizer_;
  const LabelVocabulary vocabulary_;
  const ModelWeights weights_;
  ClipPass file_pass_;
  // Live work has a pass of its own, so that it never waits for a file's batch. It is made when it is first needed.
  SlotPool live_pass_lock_{1};
  std::optional<ClipPass> live_pass_;
  std::optional<StreamPass> stream_pass_;
};

// Returns the language of a tag such as "pt-BR", in lower case.
std::string language_of_tag(std::string_view tag);

}  // namespace pinna::parakeet
