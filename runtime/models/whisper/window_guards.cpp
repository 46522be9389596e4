#include "models/whisper/window_guards.h"

#include <algorithm>

namespace pinna::whisper {
namespace {

// All in frames.
constexpr int64_t timestamp_error = 50;  // how far the model's timestamps are commonly off
constexpr int64_t detector_error = 10;
constexpr int64_t shortest_word = 30;
constexpr int64_t shortest_sentence = 200;

// The part of [from_ms, to_ms] from its first speech to its last, if it has any.
template <class Timed>
void trim_to_speech(Timed& timed, const Excerpt& window) {
  std::optional<int64_t> from_ms;
  int64_t to_ms = 0;
  for (const FrameRange& region : window.speech) {
    if (region.to * frame_ms <= timed.from_ms || region.from * frame_ms >= timed.to_ms) continue;
    if (!from_ms) from_ms = (region.from - detector_error) * frame_ms;
    to_ms = (region.to + detector_error) * frame_ms;
  }
  if (!from_ms) return;
  timed.from_ms = std::max(timed.from_ms, *from_ms);
  timed.to_ms = std::min(timed.to_ms, to_ms);
}

}  // namespace

bool is_false_alarm(const Excerpt& window, const Decoded& decoded, const TranscribeOptions& options) {
  if (!options.detect_speech || window.speech_frames(window) >= shortest_sentence) return false;
  return decoded.no_speech_probability > options.no_speech_threshold;
}

void drop_unspoken(std::vector<Segment>& segments, const Excerpt& window) {
  std::erase_if(segments, [&](const Segment& segment) {
    const FrameRange placed{segment.from_ms / frame_ms, segment.to_ms / frame_ms};
    return is_blank(segment) || placed.from >= window.to ||
           window.speech_frames({placed.from - timestamp_error, placed.to + timestamp_error}) == 0;
  });
}

int64_t next_seek(const WindowText& text, const Excerpt& window, bool detected) {
  const int64_t speech_left = window.speech_frames({text.last_frame, window.to});
  // A sliver of speech after the last timestamp is the end of the last word, and on its own would be misheard.
  if (text.unfinished) return window.complete && speech_left < shortest_word ? window.to : text.last_frame;
  // The model says that it is done, which now and then it does with sentences to go.
  const bool stopped_early = detected && text.closed && speech_left >= shortest_sentence;
  return stopped_early ? text.last_frame : window.to;
}

void fit_to_speech(Segment& segment, const Excerpt& window) {
  trim_to_speech(segment, window);
  for (Word& word : segment.words) trim_to_speech(word, window);
}

}  // namespace pinna::whisper
