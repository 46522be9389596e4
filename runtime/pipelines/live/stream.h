// The live pipeline: takes the audio that an app pushes, and reports text or commands an utterance at a time.
#pragma once

#include "audio/speech_rate.h"
#include "pipelines/live/input.h"
#include "pipelines/live/phrase_recogniser.h"

namespace pinna {

class LiveSpeakers;

// The fields mean what their namesakes in pinna_stream_options do.
struct StreamOptions {
  int sample_rate = speech_rate;
  int channels = 1;
  int64_t pause_ms = 500;
  int64_t backlog_ms = 30000;
  bool tentative = true;
  float budget = 1;
  bool fitted_window = true;
  int64_t chunk_ms = 0;
};

// Works through `input` until the app finishes it, and returns the job's DONE event. `cached` is optional. It
// gives the text in place of `recogniser`, which is then left with the commands. `speakers` is optional too.
Event run_stream(PhraseRecogniser& recogniser, LiveInput& input, const StreamOptions& options,
                 const TranscribeOptions& decoding, EventSink& sink, const std::stop_token& stop,
                 StreamRecogniser* cached = nullptr, LiveSpeakers* speakers = nullptr);

}  // namespace pinna
