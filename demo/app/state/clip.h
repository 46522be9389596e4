// A recording's sound, to draw and to play: one channel at `sound_rate`. One thread may append while others read.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <stop_token>
#include <string>

#include "common/sound.h"
#include "pinna/pinna.hpp"

namespace pinna::demo {

constexpr int64_t samples_per_ms = sound_rate / 1000;

class Clip {
 public:
  void append(std::span<const float> samples);

  int64_t size() const;
  int64_t duration_ms() const { return size() / samples_per_ms; }
  float loudest() const;

  // Returns how many samples there were from `first` on; the rest of `samples` is silence.
  int64_t read(int64_t first, std::span<float> samples) const;

  // The largest magnitude in each of a row of columns. Its cost does not grow with the time that they span.
  void peaks(double first_sample, double samples_per_column, std::span<float> columns) const;

 private:
  // Each level has the largest magnitude of each `level_ratio` values of the one before. The first has the samples.
  static constexpr int level_count = 4;
  static constexpr int level_ratio = 32;

  mutable std::mutex mutex_;
  std::array<std::deque<int16_t>, level_count> levels_;  // deques never move what they hold
  int loudest_ = 0;
};

// Appends a file's sound, through FFmpeg.
void decode_into(Clip& clip, const std::string& path, const std::stop_token& stop);

void save_wav(const Clip& clip, const std::string& path);

// For a job, which keeps the clip until it has read it.
Audio clip_audio(std::shared_ptr<const Clip> clip);

}  // namespace pinna::demo
