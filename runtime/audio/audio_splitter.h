// Lets several threads each read the whole of one source, which is read only once and so may be a pipe. Only the audio
// between the slowest reader and the fastest is kept, and the fastest waits if that grows long.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>

#include "audio/audio_source.h"

namespace pinna {

class AudioSplitter {
 public:
  AudioSplitter(std::unique_ptr<AudioSource> source, size_t branches);

  // Returns one of the branches, which must not outlive the splitter. Each must be opened once, or else closed.
  std::unique_ptr<AudioSource> open(size_t branch);

  // Makes the branch's reads fail as `cancelled`, so that the others no longer wait for it.
  void close(size_t branch);

  // Returns whether this is the source's own failure, which every branch meets at the same place.
  bool has_caused(const std::exception_ptr& failure);

 private:
  class Branch;

  static constexpr int64_t closed = INT64_MAX;

  int64_t read(size_t branch, float* samples, int64_t frames);
  bool fetch(int64_t frames, std::unique_lock<std::mutex>& lock);
  void drop_what_all_have_read();
  int64_t kept_frames() const { return std::ssize(kept_) / source_->channels(); }

  const std::unique_ptr<AudioSource> source_;
  const std::optional<int64_t> expected_frames_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<int64_t> positions_;  // Each branch has read this many frames, or is `closed`.
  int64_t first_kept_ = 0;
  std::deque<float> kept_;
  bool fetching_ = false;
  bool ended_ = false;
  std::exception_ptr failure_;
  std::vector<std::string> warnings_;  // Whichever branch asks first gets these.
};

}  // namespace pinna
