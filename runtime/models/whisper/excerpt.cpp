#include "models/whisper/excerpt.h"

#include <algorithm>
#include <cstdlib>

#include "audio/log_mel.h"

namespace pinna::whisper {
namespace {

// Whisper's first timestamp is at most a second in, so speech must not start later than that.
constexpr int64_t max_lead_in = 100;
// What is kept around speech, for the soft sounds that the detector misses.
constexpr int64_t lead_in = 50;
constexpr int64_t lead_out = 100;
// Across a longer pause the model loses count of time, and tends to fill it with words.
constexpr int64_t max_pause = 600;
// How much of a window is given up for the sake of ending it in a pause.
constexpr int64_t pause_search = 800;
// Any pause this long will do, so the latest is taken; among shorter ones, the longest.
constexpr int64_t sentence_pause = 50;
// Speech that stops this near the window's end may go on in the next.
constexpr int64_t min_final_pause = 20;

FrameRange intersection(FrameRange a, FrameRange b) {
  const int64_t from = std::max(a.from, b.from);
  return {from, std::max(from, std::min(a.to, b.to))};
}

Excerpt ending_in_pause(const Excerpt& window, int64_t end) {
  Excerpt part = window.part({window.from, end});
  part.complete = true;
  return part;
}

// Where to end a window that has speech, if there is a place that cuts no word.
std::optional<int64_t> pause_to_end_in(const Excerpt& window) {
  FrameRange best;
  const auto consider = [&](FrameRange pause) {
    if (pause.length() >= std::min(best.length(), sentence_pause)) best = pause;
  };
  for (size_t index = 0; index + 1 < window.speech.size(); ++index) {
    const FrameRange pause{window.speech[index].to, window.speech[index + 1].from};
    if (pause.length() > max_pause) return pause.from + lead_out;
    if (pause.to > window.to - pause_search) consider(pause);
  }
  const FrameRange last{window.speech.back().to, window.to};
  if (window.complete) return std::min(last.from + lead_out, window.to);
  if (last.length() >= min_final_pause) consider(last);
  if (best.length() == 0) return std::nullopt;
  return best.from + std::min(best.length() / 2, lead_out);
}

}  // namespace

void Excerpt::add_speech(FrameRange region) {
  if (const FrameRange inside = intersection(region, *this); inside.length() > 0) speech.push_back(inside);
}

Excerpt Excerpt::part(FrameRange range) const {
  range = intersection({std::min(range.from, to), range.to}, *this);
  Excerpt result{range, mels};
  result.raw_mel.assign(raw_mel.begin() + (range.from - from) * mels, raw_mel.begin() + (range.to - from) * mels);
  for (const FrameRange& region : speech) result.add_speech(region);
  result.complete = complete && range.to == to;
  return result;
}

int64_t Excerpt::speech_frames(FrameRange range) const {
  int64_t frames = 0;
  for (const FrameRange& region : speech) frames += intersection(region, range).length();
  return frames;
}

std::vector<float> Excerpt::scaled_mel(float maximum, int64_t frames) const {
  std::vector<float> scaled(frames * mels);
  scale_log_mel(raw_mel, maximum, std::span(scaled).first(raw_mel.size()));
  return scaled;
}

std::optional<Excerpt> first_half(const Excerpt& window) {
  if (window.speech.size() < 2) return std::nullopt;
  std::vector<int64_t> pauses(window.speech.size() - 1);
  for (size_t index = 0; index < pauses.size(); ++index) {
    pauses[index] = (window.speech[index].to + window.speech[index + 1].from) / 2;
  }
  const auto off_centre = [&](int64_t frame) { return std::abs(2 * frame - window.from - window.to); };
  return ending_in_pause(window, std::ranges::min(pauses, {}, off_centre));
}

std::optional<Excerpt> next_speech_window(const ExcerptReader& read, int64_t seek) {
  Excerpt window = read(seek);
  while (window.speech.empty() || window.speech.front().from - window.from > max_lead_in) {
    if (window.speech.empty() && window.length() < window_frames) return std::nullopt;
    window = read((window.speech.empty() ? window.to : window.speech.front().from) - lead_in);
  }
  const std::optional<int64_t> end = pause_to_end_in(window);
  return end ? ending_in_pause(window, *end) : window;
}

}  // namespace pinna::whisper
