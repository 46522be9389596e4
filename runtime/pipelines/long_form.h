// The pipelines that take a whole recording of any length, a chunk at a time.
#pragma once

#include "audio/audio_source.h"
#include "pipelines/event.h"

namespace pinna {

// Reports the recording's language, speech and text, and returns the job's DONE event.
Event transcribe_recording(SpeechModel& model, AudioSource& audio, const TranscribeOptions& options, EventSink& sink,
                           const JobContext& job_context);

// Gives `consume` the encoder's frames, a chunk at a time, and returns the job's DONE event.
Event encode_recording(SpeechModel& model, AudioSource& audio, const FrameConsumer& consume, EventSink& sink,
                       const JobContext& job_context, const EncodeOptions& options = {});

}  // namespace pinna
