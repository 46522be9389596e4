#include "cli/common/sound_file.h"

#include <algorithm>

#include "cli/common/sound.h"

namespace pinna::demo {

SoundFile::SoundFile(const std::string& path, const InputOptions& options)
    : job_(engine_, path, [this](const pinna_audio& audio) { return engine_.decode(audio, write, this); }, options) {}

SoundFile::~SoundFile() {
  const std::scoped_lock lock(mutex_);
  closing_ = true;
  changed_.notify_all();
}

int32_t SoundFile::write(void* user, const float* samples, int64_t count) {
  constexpr size_t most_waiting = size_t{10} * sound_rate;
  SoundFile& self = *static_cast<SoundFile*>(user);
  std::unique_lock lock(self.mutex_);
  self.changed_.wait(lock, [&] { return self.closing_ || self.decoded_.size() < most_waiting; });
  self.decoded_.insert(self.decoded_.end(), samples, samples + count);
  self.changed_.notify_all();
  return self.closing_ ? 1 : 0;
}

std::optional<size_t> SoundFile::read(std::span<float> samples, int wait_ms) {
  job_.update();
  while (const pinna_event* event = engine_.poll()) job_.handle(*event);

  std::unique_lock lock(mutex_);
  if (decoded_.empty() && job_.ended()) return std::nullopt;
  changed_.wait_for(lock, std::chrono::milliseconds(wait_ms), [this] { return !decoded_.empty(); });
  const auto count = std::min(std::ssize(samples), std::ssize(decoded_));
  std::copy_n(decoded_.begin(), count, samples.begin());
  decoded_.erase(decoded_.begin(), decoded_.begin() + count);
  changed_.notify_all();
  return count;
}

}  // namespace pinna::demo
