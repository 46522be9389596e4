#include "demo/app/state/player.h"

#include "cli/common/failure.h"

namespace pinna::demo {

void Player::play(const std::shared_ptr<const Clip>& clip) {
  if (position_ + samples_per_ms > clip->size()) position_ = 0;
  at_end_ = false;
  speaker_.emplace(sound_worker_, SoundDevice::Kind::speaker, "", [this, clip](std::span<float> samples) {
    int64_t first = position_;
    const int64_t count = clip->read(first, samples);
    // The position advances only if the user has not moved the playhead in the meantime.
    position_.compare_exchange_strong(first, first + count);
    at_end_ = count == 0;
  });
}

void Player::update() {
  if (!speaker_) return;
  try {
    speaker_->update();
  } catch (const Failure&) {
    pause();
    throw;
  }
  if (at_end_ || speaker_->is_unplugged()) pause();
}

}  // namespace pinna::demo
