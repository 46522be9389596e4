// Turns the VAD's probabilities into regions of speech as they arrive. All times are samples at `speech_rate`.
#pragma once

#include <cstdint>
#include <optional>

namespace pinna {

struct SpeechRegion {
  int64_t from = 0;
  int64_t to = 0;
  // True if the VAD was almost certain for a syllable's length. Music and clatter can start a region, but seldom
  // make a confident one.
  bool confident = false;

  bool operator==(const SpeechRegion&) const = default;
};

// A recording that has no such region gets a warning if it is audible. Speech over a poor telephone line never makes a
// confident region, but it does make long ones.
constexpr bool is_clear_speech(bool confident, int64_t length_ms) { return confident || length_ms >= 1000; }

// The tracker does not pad its regions: the caller chooses how much audio to keep around them.
class SpeechTracker {
 public:
  // A region ends after `min_silence` without speech, and is ignored if it is shorter than `min_speech`.
  SpeechTracker(int64_t min_speech, int64_t min_silence) : min_speech_(min_speech), min_silence_(min_silence) {}

  // Takes the probability of the next VAD chunk, and returns the region that this chunk has ended, if any.
  std::optional<SpeechRegion> push(float probability);

  // Ends the open region no later than `end`, and returns it. More probabilities may be pushed afterwards.
  std::optional<SpeechRegion> close(int64_t end);

  // Returns the open region up to its latest speech, once it is long enough to count.
  std::optional<SpeechRegion> current() const;

  // Returns the end of the last chunk that was pushed.
  int64_t position() const { return position_; }

  // Returns the time up to which the tracker has decided: no region that it has yet to return starts earlier.
  int64_t decided_to() const { return open_ ? open_->from : position_; }

 private:
  int64_t min_speech_;
  int64_t min_silence_;
  int64_t position_ = 0;
  int confident_chunks_ = 0;  // This counts the open region's chunks with a very high probability.
  std::optional<SpeechRegion> open_;
};

}  // namespace pinna
