// The two ways to tell who spoke each part of a recording's transcript: by channel, and by voice.
#pragma once

#include "pipelines/speakers/branches.h"

namespace pinna {

// Transcribes or matches commands in mono audio with the given options, and returns the job's DONE event.
using Transcriber = std::function<Event(AudioSource&, const TranscribeOptions&, EventSink&, const JobContext&)>;

// Transcribes each channel by itself, and reports the results in the order of their starts, labelled with the channel's
// index. The turns, which come last, are the VAD's speech.
Event transcribe_channels(const Transcriber& transcribe, std::unique_ptr<AudioSource> audio,
                          const TranscribeOptions& options, ThreadPool& helpers, EventSink& sink,
                          const JobContext& job_context);

// Transcribes while `diarize` reports turns. Nobody's label is known until all the audio has been heard, so the turns
// and then the results are reported at the end.
Event transcribe_speakers(const Transcriber& transcribe, const Pipeline& diarize, std::unique_ptr<AudioSource> audio,
                          const TranscribeOptions& options, ThreadPool& helpers, EventSink& sink,
                          const JobContext& job_context);

}  // namespace pinna
