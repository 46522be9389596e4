// The jobs that hear audio an utterance at a time: live streams, and recordings that are searched for commands.
#pragma once

#include "engine/engine.h"

namespace pinna {

// The options mean what their namesakes in pinna.h do.
struct StreamOptions {
  int sample_rate = speech_rate;
  int channels = 1;
  int64_t pause_ms = 500;
  int64_t backlog_ms = 30000;
  bool tentative = true;
  float budget = 1;
  bool fitted_window = true;
};

// Starts a stream's job, which engine.streams() lists until it ends.
Handle open_stream(Engine& engine, Handle model, const StreamOptions& options, TranscribeOptions decoding,
                   VadNeed detector);

// Works off `input` until it is finished.
AudioSummary run_stream(PhraseRecogniser& recogniser, LiveInput& input, const StreamOptions& options,
                        const TranscribeOptions& decoding, Job& job);

// Reports a command, or no match, for each utterance of a recording.
AudioSummary find_commands(SpeechModel& model, AudioSource& audio, const TranscribeOptions& options, Job& job);

}  // namespace pinna
