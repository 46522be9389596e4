// Turns the detector's probabilities into regions of speech, as they come. All times are samples at `speech_rate`.
#pragma once

#include <cstdint>
#include <optional>

namespace pinna {

struct SpeechRegion {
  int64_t from = 0;
  int64_t to = 0;

  bool operator==(const SpeechRegion&) const = default;
};

// Regions are not padded: how much to keep around them is the caller's choice.
class SpeechTracker {
 public:
  // A region ends after `min_silence` without speech, and is ignored if it is shorter than `min_speech`.
  SpeechTracker(int64_t min_speech, int64_t min_silence) : min_speech_(min_speech), min_silence_(min_silence) {}

  // Takes the next chunk's probability, and returns the region that has thereby ended, if any.
  std::optional<SpeechRegion> push(float probability);

  // Ends the region under way, no later than `end`. Pushing may go on afterwards.
  std::optional<SpeechRegion> close(int64_t end);

  // The region under way, up to its latest speech, once it is long enough to count.
  std::optional<SpeechRegion> current() const;

  // The end of the last chunk pushed.
  int64_t position() const { return position_; }

  // No region that has yet to be returned starts before this.
  int64_t settled() const { return open_ ? open_->from : position_; }

 private:
  int64_t min_speech_;
  int64_t min_silence_;
  int64_t position_ = 0;
  std::optional<SpeechRegion> open_;
};

}  // namespace pinna
