// Reads an audio file or a pipe of any kind as one channel at `sound_rate`, for a program to play, draw or stream.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <span>

#include "cli/common/file_job.h"

namespace pinna::demo {

// A job on an engine of its own decodes a little ahead of the reader.
class SoundFile {
 public:
  explicit SoundFile(const std::string& path, const InputOptions& options = {});
  SoundFile(const SoundFile&) = delete;
  SoundFile& operator=(const SoundFile&) = delete;
  ~SoundFile();

  // Fills the start of `samples` and returns how many it wrote, waiting up to `wait_ms` for the first. Returns nothing
  // after the last samples, whether the input has ended or cannot be read any further.
  std::optional<size_t> read(std::span<float> samples, int wait_ms);
  // Returns why the input ended early, or an empty string if it did not.
  const std::string& error() const { return job_.error(); }

  std::vector<std::string> take_warnings() { return job_.take_warnings(); }
  std::string take_track_note() { return job_.take_track_note(); }

 private:
  static int32_t write(void* user, const float* samples, int64_t count);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<float> decoded_;
  bool closing_ = false;
  Engine engine_;  // The engine is destroyed before the members above, because its job uses them.
  FileJob job_;
};

}  // namespace pinna::demo
