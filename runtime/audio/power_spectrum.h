// The power spectra of `lane_count` windowed frames at once, by a real FFT.
#pragma once

#include <cstdint>
#include <vector>

namespace pinna {

// A periodic window of N samples is a symmetric one of N + 1 samples without its last. Kaldi's "povey" window is a
// symmetric Hann window to the power of 0.85.
enum class WindowShape { periodic_hann, symmetric_hann, povey };

class PowerSpectrum {
 public:
  // The FFT works on the stack, where it takes 64 bytes for each point.
  static constexpr int64_t max_size = 1024;

  // `size` is the number of points, which must be even and have no prime factors but 2 and 5. A shorter window is
  // centred in the frame, as torch.stft centres it. Other sizes fail as `invalid_argument`.
  PowerSpectrum(int64_t size, int64_t window_size, WindowShape shape);
  explicit PowerSpectrum(int64_t size) : PowerSpectrum(size, size, WindowShape::periodic_hann) {}

  int64_t bins() const { return size_ / 2 + 1; }

  // Frame i begins at samples[i * hop]. `power` is [bins, lane_count].
  void compute(const float* samples, int64_t hop, float* power) const;

 private:
  int64_t size_;
  std::vector<float> half_window_;  // The window is halved, because the FFT's last step doubles every value.
  std::vector<float> twiddles_;     // Twiddle k is exp(-2 pi i k / size), stored as a real and an imaginary part.
};

}  // namespace pinna
