// Cuts a window's tokens into segments at their timestamps, as openai/whisper does.
#pragma once

#include "models/whisper/excerpt.h"
#include "models/whisper/search.h"

namespace pinna::whisper {

enum class Ending {
  closed,      // with text and its closing timestamp
  unfinished,  // with one more segment opened, which is to be decoded again from `last_frame`
  open,        // with no closing timestamp at all: there is one segment
};

struct WindowText {
  std::vector<Segment> segments;  // in ms from frame 0; they may be blank, and may end past the window
  int64_t last_frame = 0;         // where the last of them ends
  Ending ending = Ending::open;
};

WindowText split_segments(const Tokenizer& tokenizer, const Hypothesis& hypothesis, FrameRange window);

// Whether it has no length, or no text.
bool is_blank(const Segment& segment);

}  // namespace pinna::whisper
