// Log-mel spectrograms of 16 kHz audio, with triangular filters on a mel scale up to 8 kHz. Computing frames is apart
// from normalising them, so that audio can stream before its loudest frame is known.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "audio/power_spectrum.h"

namespace pinna {

// The defaults are Whisper's. All sizes are in samples.
struct LogMelOptions {
  enum class Logarithm { base_10, natural };
  // `clamp` gives log(max(energy, floor)), and `add` gives log(energy + floor).
  enum class Floor { clamp, add };
  // Slaney's filters start at 0 Hz and have equal areas. Kaldi's start at 20 Hz and have equal heights, on HTK's scale.
  enum class Filters { slaney, kaldi };

  int64_t fft_size = 400;
  int64_t window_size = 400;  // A window that is shorter than the FFT is centred in it.
  WindowShape window = WindowShape::periodic_hann;
  int64_t hop = 160;
  Logarithm logarithm = Logarithm::base_10;
  float floor = 1e-10F;  // The floor is an energy, and keeps the logarithm of silence finite.
  Floor floor_mode = Floor::clamp;
  bool reflects_start = true;  // The stream is mirrored before its first sample, and not padded with zeros.
  Filters filters = Filters::slaney;
};

// With the default options, frame f is centred on sample f * mel_hop, and reads `mel_reach` samples on either side.
inline constexpr int64_t mel_hop = LogMelOptions{}.hop;
inline constexpr int64_t mel_reach = LogMelOptions{}.fft_size / 2;

// With the default options, digital silence has this value in every mel band.
inline constexpr float silent_log_mel = -10.0F;

// A LogMel never changes, so threads can share one.
class LogMel {
 public:
  // Fails as `invalid_argument` for options that make no sense, or that PowerSpectrum does not support.
  explicit LogMel(int64_t mels, const LogMelOptions& options = {});
  ~LogMel();

  int64_t mels() const { return mels_; }

  // Fills `frames`, which is [count, mels], with the log energies of the frames from `first_frame` on. Frame f is
  // centred on sample f * hop. `samples` is the part of a stream that begins at its sample `first_sample`, and whatever
  // follows `samples` counts as zeros. A frame's bits depend on its own samples alone.
  void compute(std::span<const float> samples, int64_t first_sample, int64_t first_frame,
               std::span<float> frames) const;

 private:
  struct Tables;

  int64_t mels_;
  std::unique_ptr<const Tables> tables_;
};

// The two functions below are Whisper's normalisation of frames that were computed with the default options.

// Returns the largest value, or `silent_log_mel` if there are none.
float log_mel_maximum(std::span<const float> raw);

// Raises each value to at least `maximum` - 8, which is 80 dB down, and maps x to (x + 4) / 4. `scaled` may be `raw`.
void scale_log_mel(std::span<const float> raw, float maximum, std::span<float> scaled);

}  // namespace pinna
