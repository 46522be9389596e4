#include "core/ring_buffer.h"

#include <algorithm>

namespace pinna {

static_assert(std::atomic<float>::is_always_lock_free && std::atomic<int64_t>::is_always_lock_free);

RingBuffer::RingBuffer(int64_t capacity_frames, int channels)
    : capacity_(capacity_frames), channels_(channels), samples_(capacity_frames * channels) {}

void RingBuffer::write(const float* samples, int64_t frames) {
  const int64_t first = written_.load(std::memory_order_relaxed);
  claimed_.store(first + frames, std::memory_order_relaxed);
  size_t index = first % capacity_ * channels_;
  for (int64_t i = 0; i < frames * channels_; ++i) {
    // Released, so that a reader who sees this sample also sees the claim.
    samples_[index].store(samples[i], std::memory_order_release);
    if (++index == samples_.size()) index = 0;
  }
  written_.store(first + frames, std::memory_order_release);
}

int64_t RingBuffer::read(int64_t from, int64_t to, std::vector<float>& out) const {
  out.resize((to - from) * channels_);
  size_t index = from % capacity_ * channels_;
  for (float& sample : out) {
    sample = samples_[index].load(std::memory_order_acquire);
    if (++index == samples_.size()) index = 0;
  }
  const int64_t first = std::clamp(oldest(), from, to);
  out.erase(out.begin(), out.begin() + (first - from) * channels_);
  return first;
}

int64_t RingBuffer::oldest() const {
  return std::max<int64_t>(claimed_.load(std::memory_order_relaxed) - capacity_, 0);
}

}  // namespace pinna
