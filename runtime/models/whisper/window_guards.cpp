#include "models/whisper/window_guards.h"

#include <algorithm>
#include <cstdlib>

#include "core/text.h"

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

// A timestamp near a pause stands for that pause. Taken as it is, it would cut a word, which is then heard twice.
int64_t snapped_to_pause(int64_t frame, const Excerpt& window) {
  int64_t nearest = frame;
  int64_t distance = timestamp_error + 1;
  for (size_t index = 0; index + 1 < window.speech.size(); ++index) {
    const int64_t from = window.speech[index].to + detector_error / 2;
    const int64_t inside = std::max(from, std::min(frame, window.speech[index + 1].from - detector_error));
    if (std::abs(inside - frame) >= distance) continue;
    distance = std::abs(inside - frame);
    nearest = inside;
  }
  return nearest;
}

}  // namespace

bool is_false_alarm(const Excerpt& window, const Decoded& decoded, const TranscribeOptions& options) {
  // The last words of a sentence that an earlier window began are short, and sound like no beginning.
  const bool continues = window.from > 0 && !window.speech.empty() && window.speech.front().from == window.from;
  if (!options.detect_speech || continues) return false;

  if (window.speech_frames(window) < shortest_sentence && decoded.no_speech_probability > options.no_speech_threshold) {
    return true;
  }
  // Music and clatter fool the detector only briefly. If the text is unlikely too, a little doubt is enough.
  const auto brief = [](const FrameRange& region) { return region.length() < shortest_sentence; };
  return std::ranges::all_of(window.speech, brief) && decoded.hypothesis.mean_logprob() < options.logprob_threshold &&
         decoded.no_speech_probability > options.no_speech_threshold / 3;
}

void drop_unspoken(std::vector<Segment>& segments, const Excerpt& window) {
  std::erase_if(segments, [&](const Segment& segment) {
    const FrameRange placed{segment.from_ms / frame_ms, segment.to_ms / frame_ms};
    return is_blank(segment) || !has_letters(segment.text) || placed.from >= window.to ||
           window.speech_frames({placed.from - timestamp_error, placed.to + timestamp_error}) == 0;
  });
}

int64_t next_seek(const WindowText& text, const Excerpt& window, bool detected) {
  const int64_t text_end = snapped_to_pause(text.last_frame, window);
  const int64_t speech_left = window.speech_frames({text_end, window.to});
  // A sliver of speech after the last timestamp is the end of the last word, and on its own would be misheard.
  if (text.ending == Ending::unfinished) return window.complete && speech_left < shortest_word ? window.to : text_end;
  // The model says that it is done, which now and then it does with sentences to go, and often with the start of one.
  const int64_t too_much_left = window.complete ? shortest_sentence : 1;
  return detected && text.ending == Ending::closed && speech_left >= too_much_left ? text_end : window.to;
}

void fit_to_speech(Segment& segment, const Excerpt& window) {
  trim_to_speech(segment, window);
  for (Word& word : segment.words) trim_to_speech(word, window);
}

}  // namespace pinna::whisper
