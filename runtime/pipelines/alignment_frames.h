// Runs a CTC model over audio that may be longer than its window, for forced alignment.
#pragma once

#include "decoding/forced_alignment.h"
#include "models/capabilities.h"
#include "pipelines/chunking.h"

namespace pinna {

// Gives `consume` each frame of the audio from the feature frame `from` on, once and in order. The windows overlap, so
// that every frame has context on both sides and no cut needs a pause.
void classify_in_windows(FrameClassifier& classifier, const ChunkReader& read, int64_t from,
                         const JobContext& job_context, const std::function<void(AlignmentFrame)>& consume);

}  // namespace pinna
