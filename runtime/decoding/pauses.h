// Finds pauses in a CTC head's frames, and divides frames among words whose labels are not known.
#pragma once

#include "decoding/forced_alignment.h"

namespace pinna {

using AlignmentFrames = std::span<const AlignmentFrame>;

inline bool is_blank(const AlignmentFrame& frame) { return frame.heard == AlignmentFrame::no_label; }

// Returns the runs of blank frames that are longer than the gaps between a word's letters.
std::vector<AlignmentFrames> find_pauses(AlignmentFrames frames);

// Gives each of several consecutive words, whose texts have these lengths, at least one of the frames. The words part
// at the longest pauses, and otherwise in proportion to their lengths. There must be no fewer frames than words.
std::vector<AlignmentFrames> share_frames(AlignmentFrames frames, std::span<const size_t> lengths);

}  // namespace pinna
