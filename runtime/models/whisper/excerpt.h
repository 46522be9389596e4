// A stretch of a recording's log-mel frames, with the speech in it, and how windows are cut from such stretches.
// Times here are frames of 10 ms, counted from where the job starts to listen.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "models/whisper/dimensions.h"

namespace pinna::whisper {

inline constexpr int64_t frame_ms = 10;
inline constexpr int64_t window_frames = 2 * audio_positions;

struct FrameRange {
  int64_t from = 0;
  int64_t to = 0;

  int64_t length() const { return to - from; }
};

struct Excerpt : FrameRange {
  int64_t mels = 0;
  std::vector<float> raw_mel;      // [length, mels]
  std::vector<FrameRange> speech;  // in order, and inside the excerpt; without a detector, all of it
  bool complete = false;           // it ends where the audio does, or in a pause: no word is cut

  // Appends what lies inside the excerpt of this region.
  void add_speech(FrameRange region);
  // What lies in `range`. It is complete if this excerpt is and they end together.
  Excerpt part(FrameRange range) const;
  int64_t speech_frames(FrameRange range) const;

  // The encoder's input, floored against `maximum` and filled up with zeros.
  std::vector<float> scaled_mel(float maximum, int64_t frames = window_frames) const;
};

// Gives up to a window from this frame on: an empty excerpt once there is no more.
using ExcerptReader = std::function<Excerpt(int64_t from)>;

// The window up to the pause nearest to its middle, if it has a pause.
std::optional<Excerpt> first_half(const Excerpt& window);

// The next window that has speech, from `seek` on. Long silences are left out, and it ends in a pause if it can.
std::optional<Excerpt> next_speech_window(const ExcerptReader& read, int64_t seek);

}  // namespace pinna::whisper
