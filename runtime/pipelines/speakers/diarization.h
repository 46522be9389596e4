// The jobs of a speaker encoder on a recording: who spoke when, and one voice's embedding.
#pragma once

#include "audio/audio_source.h"
#include "pipelines/event.h"

namespace pinna {

// Reports the recording's speech and then its turns, and returns the job's DONE event.
Event diarize_recording(SpeechModel& model, AudioSource& audio, const TranscribeOptions& options, EventSink& sink,
                        const JobContext& job_context);

// Returns a DONE event whose one frame is the embedding of the whole recording.
Event embed_recording(SpeechModel& model, AudioSource& audio, bool use_vad, EventSink& sink,
                      const JobContext& job_context);

}  // namespace pinna
