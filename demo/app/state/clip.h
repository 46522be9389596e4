// A recording's sound, kept for drawing and playing as one channel at `sound_rate`. One thread at a time may append
// while others read. There is no lock, because a frame would stall on it whenever the appending thread had been
// preempted.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <stop_token>
#include <string>

#include "cli/common/files.h"
#include "cli/common/sound.h"
#include "pinna/pinna.hpp"

namespace pinna::demo {

constexpr int64_t samples_per_ms = sound_rate / 1000;

class Clip {
 public:
  // Samples beyond the clip's capacity of three days are dropped.
  void append(std::span<const float> samples);

  int64_t size() const { return size_; }
  int64_t duration_ms() const { return size() / samples_per_ms; }
  float loudest() const;

  // Copies samples from index `first` on, and returns how many there were. The rest of `samples` is filled with
  // silence.
  int64_t read(int64_t first, std::span<float> samples) const;

  // Writes the peak magnitude for each column of a waveform. The peaks come from the coarsest level that is fine
  // enough, so zooming out costs little more.
  void peaks(double first_sample, double samples_per_column, std::span<float> columns) const;

 private:
  // A level is an append-only array. Its values never move or change, so other threads can read them without a lock.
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

  // The levels form a mipmap of peaks. Level 0 holds the samples, and each further level holds the peak magnitude of
  // every `level_ratio` values of the level before.
  static constexpr int level_count = 4;
  static constexpr int level_ratio = 32;

  std::array<Level, level_count> levels_;
  std::atomic<int64_t> size_ = 0;  // The size is updated last, so that a reader never sees unwritten values.
  std::atomic<int> loudest_ = 0;
};

// Decodes a file, and appends its sound to the clip.
void decode_into(Clip& clip, const std::string& path, const std::stop_token& stop, int32_t track = 0);

void save_wav(const Clip& clip, const std::string& path);
// Adds the rest of the clip to a WAV file that holds its first `written` samples, and returns how many it then holds.
// The file is valid at every moment, because its header changes last.
int64_t extend_wav(const Clip& clip, File& file, int64_t written);

// Returns the clip as the audio of a job. The job keeps the clip alive until it has read it.
Audio clip_audio(std::shared_ptr<const Clip> clip);

}  // namespace pinna::demo
