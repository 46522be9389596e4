// Turns a stream of any rate and channel count into mono at `speech_rate`.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "audio/downmix.h"
#include "audio/resampler.h"
#include "audio/speech_rate.h"

namespace pinna {

inline constexpr int min_sample_rate = 1000;
inline constexpr int max_sample_rate = 768000;
inline constexpr int max_channels = 64;

// Checks a sample rate and a channel count. It fails as `invalid_argument` for a number that is not positive, and as
// `limit` past the limits above.
void check_audio_layout(int sample_rate, int channels);

// The output does not depend on how the input is cut into blocks, and it is not delayed on the timeline. Mono at
// `speech_rate` passes through unchanged; anything else comes out some 15 ms of input later.
class AudioConverter {
 public:
  // Error messages give times as if the input started at `first_frame`.
  AudioConverter(int sample_rate, int channels, int64_t first_frame = 0);

  // Takes whole interleaved frames and appends to `out`. At a sample that is not finite it fails as
  // `invalid_argument`, having converted the frames before it.
  void push(std::span<const float> interleaved, std::vector<float>& out);

  // Ends the stream. All the output is then round(frames * speech_rate / sample_rate) samples.
  void flush(std::vector<float>& out);

 private:
  void resample(std::span<const float> mono, std::vector<float>& out);

  int sample_rate_;
  int channels_;
  int64_t first_frame_;
  int64_t frames_pushed_ = 0;
  std::optional<Downmix> downmix_;      // There is none for mono.
  std::optional<Resampler> resampler_;  // There is none at `speech_rate`.
  std::vector<float> mono_;
};

}  // namespace pinna
