// A chunk is a piece of a recording as a model takes it: its features, with the speech that the VAD found in it.
// Times here are feature frames of 10 ms, counted from where the job starts to listen.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "audio/speech_rate.h"

namespace pinna {

inline constexpr int64_t frame_ms = 10;
inline constexpr int64_t frame_samples = samples_from_ms(frame_ms);

// The frames from `from` up to, but not including, `to`.
struct FrameRange {
  int64_t from = 0;
  int64_t to = 0;

  int64_t length() const { return to - from; }
  // Returns the frames that both ranges have. The result is empty, never negative, if there are none.
  FrameRange intersection(FrameRange other) const {
    const int64_t first = std::max(from, other.from);
    return {first, std::max(first, std::min(to, other.to))};
  }
  bool operator==(const FrameRange&) const = default;
};

// Returns the frames of a segment, a word or anything else that has `from_ms` and `to_ms`.
template <class Timed>
FrameRange frames_of(const Timed& timed) {
  return {timed.from_ms / frame_ms, timed.to_ms / frame_ms};
}

// One of the VAD's regions of speech, in frames.
struct SpeechRange : FrameRange {
  bool confident = false;  // See SpeechRegion.
  bool clipped = false;    // The region goes on outside the chunk.
};

struct AudioChunk : FrameRange {
  int64_t feature_width = 0;
  std::vector<float> features;  // This is [length, feature_width].
  // The VAD's regions, in order and clipped to the chunk. Without a VAD there is one region, which fills the chunk.
  std::vector<SpeechRange> speech;
  bool ends_in_pause = false;  // The chunk ends in a pause or where the audio does, so its last word is whole.
  // If the chunk ends where a recording does, these are the last samples, which are too few to fill a frame.
  std::vector<float> tail_samples;

  // Appends the part of a region that lies inside the chunk, if any does.
  void add_speech(SpeechRange region);
  // Returns a copy of what lies in `range`. It ends in a pause if this chunk does and the two end together.
  AudioChunk part(FrameRange range) const;
  // Returns a copy of the chunk up to `end`, which the caller knows to lie in a pause.
  AudioChunk up_to_pause(int64_t end) const;

  // Returns how many frames of `range` are speech.
  int64_t speech_frames(FrameRange range) const;
  int64_t speech_frames() const { return speech_frames(*this); }
  bool has_confident_speech() const { return std::ranges::any_of(speech, &SpeechRange::confident); }
};

// Turns samples into a model's input features. An extractor is immutable, so threads can share one.
class FeatureExtractor {
 public:
  virtual ~FeatureExtractor() = default;

  // Returns the number of values in a frame.
  virtual int64_t width() const = 0;
  // Returns how many samples a frame reads on either side of its own first sample.
  virtual int64_t reach() const = 0;
  // Fills `frames`, which is [count, width], with the frames from `first_frame` on. `samples` is the part of the stream
  // that begins at `first_sample`; whatever follows it counts as zeros.
  virtual void compute(std::span<const float> samples, int64_t first_sample, int64_t first_frame,
                       std::span<float> frames) const = 0;
};

}  // namespace pinna
