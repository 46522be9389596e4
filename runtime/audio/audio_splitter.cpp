#include "audio/audio_splitter.h"

#include <algorithm>
#include <utility>

#include "core/error.h"

namespace pinna {
namespace {

constexpr int64_t longest_lead_seconds = 60;

}  // namespace

class AudioSplitter::Branch final : public AudioSource {
 public:
  Branch(AudioSplitter& splitter, size_t index) : splitter_(splitter), index_(index) {}
  ~Branch() override { splitter_.close(index_); }

  int sample_rate() const override { return splitter_.source_->sample_rate(); }
  int channels() const override { return splitter_.source_->channels(); }
  std::optional<int64_t> expected_frames() const override { return splitter_.expected_frames_; }
  int64_t read(float* samples, int64_t frames) override { return splitter_.read(index_, samples, frames); }
  void interrupt() override { splitter_.close(index_); }

  std::vector<std::string> take_warnings() override {
    const std::lock_guard lock(splitter_.mutex_);
    return std::exchange(splitter_.warnings_, {});
  }

 private:
  AudioSplitter& splitter_;
  size_t index_;
};

AudioSplitter::AudioSplitter(std::unique_ptr<AudioSource> source, size_t branches)
    : source_(std::move(source)), expected_frames_(source_->expected_frames()), positions_(branches) {}

std::unique_ptr<AudioSource> AudioSplitter::open(size_t branch) { return std::make_unique<Branch>(*this, branch); }

void AudioSplitter::close(size_t branch) {
  const std::lock_guard lock(mutex_);
  positions_[branch] = closed;
  drop_what_all_have_read();
  if (std::ranges::min(positions_) == closed) source_->interrupt();
}

bool AudioSplitter::has_caused(const std::exception_ptr& failure) {
  const std::lock_guard lock(mutex_);
  return failure == failure_;
}

void AudioSplitter::drop_what_all_have_read() {
  const int64_t frames = std::min(std::ranges::min(positions_) - first_kept_, kept_frames());
  kept_.erase(kept_.begin(), kept_.begin() + frames * source_->channels());
  first_kept_ += frames;
  changed_.notify_all();
}

// Returns false if the source has nothing yet. The other branches can go on with what is kept in the meantime.
bool AudioSplitter::fetch(int64_t frames, std::unique_lock<std::mutex>& lock) {
  int64_t count = AudioSource::end;
  fetching_ = true;
  lock.unlock();
  try {
    std::vector<float> block(frames * source_->channels());
    const int64_t given = source_->read(block.data(), frames);
    const std::vector<std::string> warnings = source_->take_warnings();
    lock.lock();
    warnings_.insert(warnings_.end(), warnings.begin(), warnings.end());
    kept_.insert(kept_.end(), block.begin(), block.begin() + std::max<int64_t>(given, 0) * source_->channels());
    count = given;
  } catch (...) {
    if (!lock.owns_lock()) lock.lock();
    failure_ = std::current_exception();
  }
  ended_ = count == AudioSource::end;
  fetching_ = false;
  changed_.notify_all();
  return count != 0;
}

int64_t AudioSplitter::read(size_t branch, float* samples, int64_t frames) {
  std::unique_lock lock(mutex_);
  int64_t& position = positions_[branch];
  while (position == first_kept_ + kept_frames()) {
    if (failure_) std::rethrow_exception(failure_);
    if (ended_) return AudioSource::end;
    if (fetching_ || kept_frames() >= longest_lead_seconds * source_->sample_rate()) {
      changed_.wait(lock);
    } else if (!fetch(frames, lock)) {
      return 0;
    }
  }
  if (position == closed) fail(ErrorCode::cancelled, "the job was cancelled");
  const int64_t count = std::min(frames, first_kept_ + kept_frames() - position);
  std::copy_n(kept_.begin() + (position - first_kept_) * source_->channels(), count * source_->channels(), samples);
  position += count;
  drop_what_all_have_read();
  return count;
}

}  // namespace pinna
