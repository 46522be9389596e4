// Cuts a window's tokens into segments at their timestamp tokens, as openai/whisper does.
#pragma once

#include "audio/audio_chunk.h"
#include "decoding/hypothesis.h"
#include "models/whisper/tokenizer.h"

namespace pinna::whisper {

enum class Ending {
  closed,      // The tokens end with text and its closing timestamp.
  unfinished,  // One more segment has been opened, which must be decoded again from `last_frame`.
  open,        // No segment has been closed, so all the text makes one segment.
};

struct WindowText {
  std::vector<Segment> segments;  // These may be blank, and may end past the window.
  int64_t last_frame = 0;         // The last segment ends here.
  Ending ending = Ending::open;
};

WindowText split_segments(const Tokenizer& tokenizer, const Hypothesis& hypothesis, FrameRange window);

// Returns whether a segment has no duration or no text.
bool is_blank(const Segment& segment);

}  // namespace pinna::whisper
