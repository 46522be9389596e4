// The latest frames of a stream, between one writer that can never wait and one reader.
#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

namespace pinna {

// Frames are addressed by their place in the stream. The writer overwrites the oldest whether or not they were read,
// so a reader that falls behind learns exactly which it has lost.
class RingBuffer {
 public:
  RingBuffer(int64_t capacity_frames, int channels);

  // Takes no lock and allocates nothing.
  void write(const float* samples, int64_t frames);

  int64_t written() const { return written_.load(std::memory_order_acquire); }

  // Replaces `out` with the written frames from `from` up to `to`, less those that have been overwritten. Returns the
  // first frame that it got, or `to` if it got none.
  int64_t read(int64_t from, int64_t to, std::vector<float>& out) const;

  // The frames before this one are lost.
  int64_t oldest() const;

 private:
  int64_t capacity_;
  int channels_;
  std::vector<std::atomic<float>> samples_;  // atomic, because one may be overwritten just as it is read
  std::atomic<int64_t> claimed_ = 0;         // what `written_` will be after the write under way
  std::atomic<int64_t> written_ = 0;
};

}  // namespace pinna
