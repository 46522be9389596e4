// Where Pinna checks a window's text against the detected speech, which openai/whisper does not know of.
#pragma once

#include "models/whisper/segments.h"
#include "models/whisper/window_decoder.h"

namespace pinna::whisper {

// Whether the little that the detector took for speech is, by the model's account, some other sound.
bool is_false_alarm(const Excerpt& window, const Decoded& decoded, const TranscribeOptions& options);

// Drops the segments that have no words, or are placed where nobody spoke.
void drop_unspoken(std::vector<Segment>& segments, const Excerpt& window);

// Where the next window starts, so that no speech is passed over and none is heard twice.
int64_t next_seek(const WindowText& text, const Excerpt& window, bool detected);

// Moves starts and ends that lie in a pause to the speech next to them. Times are in ms from frame 0.
void fit_to_speech(Segment& segment, const Excerpt& window);

}  // namespace pinna::whisper
