// Plays a clip. The loudspeaker is open only during playback.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>

#include "demo/app/state/clip.h"
#include "demo/app/state/sound_port.h"

namespace pinna::demo {

class Player {
 public:
  explicit Player(Worker& sound_worker) : sound_worker_(sound_worker) {}

  // Plays from the playhead, or from the start if the playhead is at the end.
  void play(const std::shared_ptr<const Clip>& clip);
  void pause() { speaker_.reset(); }
  void seek(int64_t ms) { position_ = ms * samples_per_ms; }
  // Fails if the loudspeaker could not be opened.
  void update();

  bool playing() const { return speaker_.has_value(); }
  int64_t position_ms() const { return position_ / samples_per_ms; }

 private:
  Worker& sound_worker_;
  std::atomic<int64_t> position_ = 0;
  std::atomic<bool> at_end_ = false;
  std::optional<SoundPort> speaker_;
};

}  // namespace pinna::demo
