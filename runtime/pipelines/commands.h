// The pipeline that searches a recording for commands. It cuts utterances as a live stream does.
#pragma once

#include "audio/audio_source.h"
#include "pipelines/event.h"

namespace pinna {

// Reports a command, or no match, for each utterance, and returns the job's DONE event.
Event find_commands(SpeechModel& model, AudioSource& audio, const TranscribeOptions& options, EventSink& sink,
                    const JobContext& job_context);

}  // namespace pinna
