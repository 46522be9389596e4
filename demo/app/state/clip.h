// A recording's sound, to draw and to play: one channel at `sound_rate`. One thread at a time may append while
// others read. There is no lock, for a frame would wait on it whenever the system had set the appending thread aside.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <stop_token>
#include <string>

#include "cli/common/sound.h"
#include "pinna/pinna.hpp"

namespace pinna::demo {

constexpr int64_t samples_per_ms = sound_rate / 1000;

class Clip {
 public:
  // What is past three days is left out.
  void append(std::span<const float> samples);

  int64_t size() const { return size_; }
  int64_t duration_ms() const { return size() / samples_per_ms; }
  float loudest() const;

  // Returns how many samples there were from `first` on; the rest of `samples` is silence.
  int64_t read(int64_t first, std::span<float> samples) const;

  // The largest magnitude in each of a row of columns. Its cost does not grow with the time that they span.
  void peaks(double first_sample, double samples_per_column, std::span<float> columns) const;

 private:
  // Values that never move or change once they have been added.
  class Level {
   public:
    static constexpr int64_t block_values = 1 << 20;
    static constexpr int64_t most_blocks = 1 << 12;

    void add(int64_t index, int16_t value);
    int at(int64_t index) const { return (*blocks_[index / block_values])[index % block_values]; }
    int peak(int64_t from, int64_t to) const;

   private:
    using Block = std::array<int16_t, block_values>;

    std::array<std::unique_ptr<Block>, most_blocks> blocks_;
  };

  // Each level has the largest magnitude of each `level_ratio` values of the one before. The first has the samples.
  static constexpr int level_count = 4;
  static constexpr int level_ratio = 32;

  std::array<Level, level_count> levels_;
  std::atomic<int64_t> size_ = 0;  // set after the values that it counts
  std::atomic<int> loudest_ = 0;
};

// Appends a file's sound, through FFmpeg.
void decode_into(Clip& clip, const std::string& path, const std::stop_token& stop);

void save_wav(const Clip& clip, const std::string& path);

// For a job, which keeps the clip until it has read it.
Audio clip_audio(std::shared_ptr<const Clip> clip);

}  // namespace pinna::demo
