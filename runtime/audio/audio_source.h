// A source of audio at any sample rate and channel count: a file, samples in memory, or the app's callback. A frame is
// one sample of each channel.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace pinna {

class AudioSource {
 public:
  static constexpr int64_t end = -1;

  virtual ~AudioSource() = default;

  // Neither value changes while the source is read.
  virtual int sample_rate() const = 0;
  virtual int channels() const = 0;

  // Returns an estimate that is good for a progress bar only: the audio may end sooner or later.
  virtual std::optional<int64_t> expected_frames() const = 0;

  // Writes up to `frames` interleaved frames with a full scale of 1. Returns how many, 0 for nothing yet, or `end`.
  virtual int64_t read(float* samples, int64_t frames) = 0;

  // Allows a `read` that is waiting for input, now or later, to fail as `cancelled`. Any thread may call this.
  virtual void interrupt() {}

  // Returns what the user should know about the audio read since the last call, such as that a part was damaged.
  virtual std::vector<std::string> take_warnings() { return {}; }
};

// The values are those of pinna_sample_format. Samples of several bytes are little-endian.
enum class SampleFormat { s16le = 1, s24le = 2, s32le = 3, f32le = 4, u8 = 5, mulaw = 6, alaw = 7 };

// Describes interleaved samples that have no header.
struct RawFormat {
  SampleFormat sample_format;
  int sample_rate;
  int channels;
};

// Decodes a file or a pipe, whatever its name ends in. Errors name the path and the cause: `file` if there is nothing
// to decode, `audio_format` if another decoder might succeed, and `unavailable` in a build without libsndfile.
// Opening and reading wait for a pipe's writer, and meanwhile ask `cancelled`, if there is one, whether to give up.
// With `raw`, the bytes are taken as samples of that format, and a file that has a header fails as `invalid_argument`.
std::unique_ptr<AudioSource> open_audio_file(const std::string& path, std::function<bool()> cancelled = {},
                                             const std::optional<RawFormat>& raw = {});

}  // namespace pinna
