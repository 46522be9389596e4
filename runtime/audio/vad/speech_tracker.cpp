#include "audio/vad/speech_tracker.h"

#include <algorithm>

#include "audio/vad/vad.h"

namespace pinna {
namespace {

// These are Silero's own thresholds. Between the two, speech stays speech and silence stays silence (hysteresis).
constexpr float speech_starts = 0.5F;
constexpr float speech_ends = 0.35F;
// A region is confident once this many of its chunks have reached this probability.
constexpr float confident_probability = 0.97F;
constexpr int min_confident_chunks = 3;

}  // namespace

std::optional<SpeechRegion> SpeechTracker::push(float probability) {
  const int64_t from = position_;
  position_ += vad_chunk;

  const bool was_speech = open_ && open_->to == from;
  if (probability >= (was_speech ? speech_ends : speech_starts)) {
    if (!open_) confident_chunks_ = 0;
    if (probability >= confident_probability) ++confident_chunks_;
    open_ = SpeechRegion{open_ ? open_->from : from, position_, confident_chunks_ >= min_confident_chunks};
    return std::nullopt;
  }
  if (open_ && position_ - open_->to >= min_silence_) return close(position_);
  return std::nullopt;
}

std::optional<SpeechRegion> SpeechTracker::close(int64_t end) {
  const std::optional<SpeechRegion> region = current();
  open_.reset();
  if (!region || end <= region->from) return std::nullopt;
  return SpeechRegion{region->from, std::min(region->to, end), region->confident};
}

std::optional<SpeechRegion> SpeechTracker::current() const {
  if (open_ && open_->to - open_->from >= min_speech_) return open_;
  return std::nullopt;
}

}  // namespace pinna
