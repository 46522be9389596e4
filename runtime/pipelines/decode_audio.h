// Gives the app a recording as the models hear it.
#pragma once

#include "audio/audio_source.h"
#include "pipelines/event.h"

namespace pinna {

// Passes `write` the audio as mono at `speech_rate`, until that returns false. Returns the job's DONE event.
Event decode_audio(AudioSource& audio, const std::function<bool(std::span<const float>)>& write, EventSink& sink,
                   const std::stop_token& stop);

}  // namespace pinna
