// Transcribes a recording of any length, a window at a time.
#pragma once

#include "audio/log_mel.h"
#include "models/whisper/session.h"

namespace pinna::whisper {

// The parts of a loaded model that jobs work with.
struct ModelParts {
  Session& session;
  const Tokenizer& tokenizer;
  const LogMel& log_mel;
};

AudioSummary transcribe(const ModelParts& model, AudioSource& audio, const TranscribeOptions& options,
                        Listener& listener, const JobContext& job_context);

}  // namespace pinna::whisper
