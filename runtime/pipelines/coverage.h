// Checks a chunk's text against the speech that the VAD found. A gap is speech that no word accounts for.
#pragma once

#include "audio/audio_chunk.h"
#include "text/transcript.h"

namespace pinna {

// Returns whether the segments may have left a gap, judging by their times and lengths alone. Finding the gaps takes
// word alignment, which this spares most chunks.
bool may_have_gaps(std::span<const Segment> segments, const AudioChunk& chunk);

// Returns the gaps before, between and after the segments' words, in order. Each starts and ends with speech.
std::vector<FrameRange> find_gaps(std::span<const Segment> segments, const AudioChunk& chunk);

// Splits each segment that has words on both sides of a gap.
void split_at_gaps(std::vector<Segment>& segments, std::span<const FrameRange> gaps);

// `recovered` is the text of a gap between `segments`. This removes the words at its edges that the neighbouring
// segments already have, unless the audio holds them twice.
void drop_doubled_words(std::vector<Segment>& recovered, std::span<const Segment> segments, FrameRange gap,
                        const AudioChunk& chunk);

// Returns whether the middle of a word or a segment comes before the middle of a gap.
template <class Timed>
bool lies_before(const Timed& timed, FrameRange gap) {
  return timed.from_ms + timed.to_ms < (gap.from + gap.to) * frame_ms;
}

}  // namespace pinna
