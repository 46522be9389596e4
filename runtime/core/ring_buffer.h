// A lock-free ring of a stream's latest audio frames, between one writer that must never wait and one reader.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

namespace pinna {

// A frame is addressed by its index in the whole stream. The writer overwrites the oldest frames whether or not they
// have been read, and a reader that falls behind learns exactly which frames it has lost.
class RingBuffer {
 public:
  // Construction takes about the same time for any capacity, because only the start of the ring is prefaulted.
  RingBuffer(int64_t capacity_frames, int channels);

  // Appends interleaved frames. The call takes no lock, allocates nothing and does no floating-point arithmetic.
  void write(const float* samples, int64_t frames);

  // Returns the number of frames written so far.
  int64_t written() const { return written_.load(std::memory_order_acquire); }

  // Replaces `out` with the written frames from `from` up to `to`, less those that have been overwritten. Returns the
  // index of the first frame in `out`, or `to` if all were overwritten.
  int64_t read(int64_t from, int64_t to, std::vector<float>& out) const;

  // Returns the index of the oldest frame that has not been overwritten.
  int64_t oldest() const;

  // Touches the memory pages that the writer will reach next, so that the reader takes the page faults of the first
  // lap, and the writer, which may be an audio callback, does not. Only the reader may call this.
  void prefault();

 private:
  // The reader may load a sample just as the writer overwrites it, so every access is atomic.
  std::atomic_ref<uint32_t> sample_at(int64_t index) const { return std::atomic_ref(sample_bits_[index]); }

  int64_t capacity_;
  int channels_;
  int64_t size_;  // The ring holds this many samples.
  std::unique_ptr<uint32_t[]> sample_bits_;
  int64_t prefaulted_ = 0;            // The pages of the samples before this index have been touched.
  std::atomic<int64_t> claimed_ = 0;  // `written_` will have this value once the write under way has ended.
  std::atomic<int64_t> written_ = 0;
};

}  // namespace pinna
