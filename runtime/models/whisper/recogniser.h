// Whisper's capabilities to recognise a chunk and to match commands.
#pragma once

#include "models/speech_model.h"
#include "models/whisper/session.h"

namespace pinna::whisper {

// The parts of a loaded model that jobs work with.
struct ModelParts {
  Session& session;
  const Tokenizer& tokenizer;
  int mels = 0;
  // A fine-tune's files may name the language and the task that it was trained for.
  std::string default_language;
  bool translates_by_default = false;
};

// Both fail if the options name a language that the model does not know. The parts and the options must outlive the
// result.
std::unique_ptr<ChunkRecogniser> make_recogniser(const ModelParts& model, const TranscribeOptions& options,
                                                 const JobContext& job_context);
std::unique_ptr<CommandMatcher> make_command_matcher(const ModelParts& model, const Commands& commands,
                                                     const TranscribeOptions& options, Listener& listener);

}  // namespace pinna::whisper
