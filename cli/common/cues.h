// Has the library regroup a transcript as subtitle cues.
#pragma once

#include <span>
#include <vector>

#include "cli/common/transcript.h"

namespace pinna::demo {

// This waits for the result. A segment without word times shares its own time among its characters, and its cues have
// no words. No cue has tokens, and each has one speaker. With `shows_labels`, as in SubRip, a cue's first line leaves
// room for its speaker's label.
std::vector<Segment> to_cues(std::span<const Segment> segments, pinna_cue_options options, bool shows_labels = false);

}  // namespace pinna::demo
