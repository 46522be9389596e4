#include "core/ring_buffer.h"

#include <algorithm>
#include <bit>

namespace pinna {

static_assert(std::atomic_ref<uint32_t>::is_always_lock_free && std::atomic<int64_t>::is_always_lock_free);

RingBuffer::RingBuffer(int64_t capacity_frames, int channels)
    : capacity_(capacity_frames),
      channels_(channels),
      size_(capacity_frames * channels),
      sample_bits_(std::make_unique_for_overwrite<uint32_t[]>(size_)) {
  prefault();
}

void RingBuffer::prefault() {
  constexpr int64_t lead_samples = int64_t{1} << 20;  // This is 4 MiB, or 11 s of 48 kHz stereo.
  constexpr int64_t samples_per_page = 4096 / sizeof(uint32_t);
  for (const int64_t end = std::min(written() * channels_ + lead_samples, size_); prefaulted_ < end;
       prefaulted_ += samples_per_page) {
    // Replacing a zero by a zero is a write to a fresh page, and cannot undo a sample that the writer has just stored.
    uint32_t zero = 0;
    sample_at(prefaulted_).compare_exchange_strong(zero, 0, std::memory_order_relaxed);
  }
}

void RingBuffer::write(const float* samples, int64_t frames) {
  const int64_t first = written_.load(std::memory_order_relaxed);
  claimed_.store(first + frames, std::memory_order_relaxed);
  int64_t index = first % capacity_ * channels_;
  for (int64_t i = 0; i < frames * channels_; ++i) {
    // The store has release order, so that a reader that sees this sample also sees the new `claimed_`.
    sample_at(index).store(std::bit_cast<uint32_t>(samples[i]), std::memory_order_release);
    if (++index == size_) index = 0;
  }
  written_.store(first + frames, std::memory_order_release);
}

int64_t RingBuffer::read(int64_t from, int64_t to, std::vector<float>& out) const {
  out.resize((to - from) * channels_);
  int64_t index = from % capacity_ * channels_;
  for (float& sample : out) {
    sample = std::bit_cast<float>(sample_at(index).load(std::memory_order_acquire));
    if (++index == size_) index = 0;
  }
  const int64_t first = std::clamp(oldest(), from, to);
  out.erase(out.begin(), out.begin() + (first - from) * channels_);
  return first;
}

int64_t RingBuffer::oldest() const {
  return std::max<int64_t>(claimed_.load(std::memory_order_relaxed) - capacity_, 0);
}

}  // namespace pinna
