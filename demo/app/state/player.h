// Plays a clip. The loudspeaker is open only while it does.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>

#include "app/state/clip.h"

namespace pinna::demo {

class Player {
 public:
  // From the playhead; or from the start, if that is at the end.
  void play(const std::shared_ptr<const Clip>& clip) {
    if (position_ + samples_per_ms > clip->size()) position_ = 0;
    at_end_ = false;
    speaker_.emplace(SoundDevice::Kind::speaker, "", [this, clip](std::span<float> samples) {
      int64_t first = position_;
      const int64_t count = clip->read(first, samples);
      position_.compare_exchange_strong(first, first + count);  // unless there has been a seek
      at_end_ = count == 0;
    });
  }
  void pause() { speaker_.reset(); }
  void seek(int64_t ms) { position_ = ms * samples_per_ms; }
  void update() {
    if (at_end_) pause();
  }

  bool playing() const { return speaker_.has_value(); }
  int64_t position_ms() const { return position_ / samples_per_ms; }

 private:
  std::atomic<int64_t> position_ = 0;
  std::atomic<bool> at_end_ = false;
  std::optional<SoundDevice> speaker_;
};

}  // namespace pinna::demo
