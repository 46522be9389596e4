// Runs several pipelines side by side on one recording, which is read once.
#pragma once

#include "audio/audio_source.h"
#include "pipelines/event.h"

namespace pinna {

// A pipeline with its model and options chosen. It returns the job's DONE event.
using Pipeline = std::function<Event(std::unique_ptr<AudioSource>, EventSink&, const JobContext&)>;

struct BranchOutcome {
  Event done;  // It has `no_speech` if the events of all the pipelines do.
  // If the audio could not be read to its end, this is the cause. The results so far are valid, so the caller reports
  // them before it rethrows this.
  std::exception_ptr failure;
};

// Runs the pipelines at once, with threads from `helpers`, and waits for them. Their progress and warnings go to `sink`
// as those of one job, and their other events go to `take` with the pipeline's index. One thread at a time uses those
// two. If a pipeline fails for a reason of its own, the others are stopped and the failure is thrown.
BranchOutcome run_branches(std::unique_ptr<AudioSource> audio, std::span<const Pipeline> pipelines,
                           const std::function<void(size_t, Event)>& take, ThreadPool& helpers, EventSink& sink,
                           const JobContext& job_context);

}  // namespace pinna
