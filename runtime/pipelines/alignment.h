// The pipeline that finds when each word and letter of a known script is spoken.
#pragma once

#include "audio/audio_source.h"
#include "pipelines/event.h"

namespace pinna {

// Reports the script's lines with their times, the speech that it lacks and the words that nobody speaks, and returns
// the job's DONE event. Fails as `script_mismatch`, before any of those, if the script is that of other audio. Of the
// options, it reads the languages, the VAD, the offset and the duration.
Event align_recording(SpeechModel& model, AudioSource& audio, std::string_view script, const TranscribeOptions& options,
                      EventSink& sink, const JobContext& job_context);

}  // namespace pinna
