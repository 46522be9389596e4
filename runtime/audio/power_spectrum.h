// The power spectra of `lane_count` frames at once, under a periodic Hann window.
#pragma once

#include <cstdint>
#include <vector>

namespace pinna {

class PowerSpectrum {
 public:
  static constexpr int64_t max_size = 400;

  // `size` is even, and has no prime factors but 2 and 5.
  explicit PowerSpectrum(int64_t size);

  int64_t bins() const { return size_ / 2 + 1; }

  // Frame i begins at samples[i * hop]. `power` is [bins, lane_count].
  void compute(const float* samples, int64_t hop, float* power) const;

 private:
  int64_t size_;
  std::vector<float> half_window_;
  std::vector<float> roots_;  // exp(-2 pi i k / size), as real and imaginary part
};

}  // namespace pinna
