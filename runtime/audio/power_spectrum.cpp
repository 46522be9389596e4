// Each SIMD lane holds a frame of its own, so the FFT needs no shuffles, and arithmetic bounds it. Packaged FFTs take
// one frame at a time, which is several times slower at these sizes. A real frame is packed into a complex one of half
// the length, transformed by the Stockham autosort algorithm in radix 4, 2 and 5, and then unpacked.
#include "audio/power_spectrum.h"

#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#include "audio/lanes.h"
#include "core/error.h"

namespace pinna {
namespace {

struct alignas(sizeof(Lanes)) Complex {
  Lanes real;
  Lanes imaginary;
};

Complex operator+(const Complex& a, const Complex& b) { return {a.real + b.real, a.imaginary + b.imaginary}; }
Complex operator-(const Complex& a, const Complex& b) { return {a.real - b.real, a.imaginary - b.imaginary}; }
Complex operator*(const Complex& a, float scale) { return {a.real * scale, a.imaginary * scale}; }
Complex conjugate(const Complex& a) { return {a.real, -a.imaginary}; }
Complex times_minus_i(const Complex& a) { return {a.imaginary, -a.real}; }
Lanes squared_magnitude(const Complex& a) { return a.real * a.real + a.imaginary * a.imaginary; }

Complex rotate(const Complex& a, const float* twiddle) {
  return {a.real * twiddle[0] - a.imaginary * twiddle[1], a.real * twiddle[1] + a.imaginary * twiddle[0]};
}

std::array<Complex, 2> butterfly(const std::array<Complex, 2>& x) { return {x[0] + x[1], x[0] - x[1]}; }

std::array<Complex, 4> butterfly(const std::array<Complex, 4>& x) {
  const Complex even_sum = x[0] + x[2];
  const Complex even_difference = x[0] - x[2];
  const Complex odd_sum = x[1] + x[3];
  const Complex odd_difference = times_minus_i(x[1] - x[3]);
  return {even_sum + odd_sum, even_difference + odd_difference, even_sum - odd_sum, even_difference - odd_difference};
}

std::array<Complex, 5> butterfly(const std::array<Complex, 5>& x) {
  constexpr float cos_72 = 0.309016994F;
  constexpr float sin_72 = 0.951056516F;
  constexpr float cos_144 = -0.809016994F;
  constexpr float sin_144 = 0.587785252F;
  const Complex outer_sum = x[1] + x[4];
  const Complex inner_sum = x[2] + x[3];
  const Complex outer_difference = x[1] - x[4];
  const Complex inner_difference = x[2] - x[3];
  const Complex cosines_1 = x[0] + outer_sum * cos_72 + inner_sum * cos_144;
  const Complex cosines_2 = x[0] + outer_sum * cos_144 + inner_sum * cos_72;
  const Complex sines_1 = times_minus_i(outer_difference * sin_72 + inner_difference * sin_144);
  const Complex sines_2 = times_minus_i(outer_difference * sin_144 - inner_difference * sin_72);
  return {x[0] + outer_sum + inner_sum, cosines_1 + sines_1, cosines_2 + sines_2, cosines_2 - sines_2,
          cosines_1 - sines_1};
}

// The state of an FFT between passes: `values` holds `stride` interleaved transforms of `length` points each that are
// still to be done. Each pass divides the length by its radix, writes to `spare`, and swaps the two buffers.
struct StockhamFft {
  Complex* values;
  Complex* spare;
  const float* twiddles;
  int64_t length;
  int64_t stride = 1;

  template <int radix>
  void run_passes() {
    for (; length % radix == 0; length /= radix, stride *= radix) {
      for (int64_t point = 0; point < length / radix; ++point) {
        for (int64_t offset = 0; offset < stride; ++offset) apply_butterfly<radix>(point, offset);
      }
      std::swap(values, spare);
    }
  }

  template <int radix>
  void apply_butterfly(int64_t point, int64_t offset) const {
    std::array<Complex, radix> inputs;
#pragma GCC unroll 5
    for (int k = 0; k < radix; ++k) inputs[k] = values[offset + stride * (point + k * (length / radix))];
    const std::array<Complex, radix> outputs = butterfly(inputs);
    Complex* out = spare + offset + stride * radix * point;
    out[0] = outputs[0];
    // The index is doubled twice: the table is for the real frame, which is twice as long, and an entry is two floats.
#pragma GCC unroll 5
    for (int k = 1; k < radix; ++k) out[k * stride] = rotate(outputs[k], twiddles + 4 * stride * point * k);
  }
};

Lanes gather(const float* x, int64_t hop) {
  return Lanes{x[0], x[hop], x[2 * hop], x[3 * hop], x[4 * hop], x[5 * hop], x[6 * hop], x[7 * hop]};
}

// `packed` is the FFT of the even samples plus i times the FFT of the odd ones. Conjugate symmetry separates the two,
// and one more butterfly gives the real frame's bins, of which the squared magnitudes are stored.
void unpack_power(const Complex* packed, int64_t points, const float* twiddles, float* power) {
  for (int64_t bin = 0; bin <= points / 2; ++bin) {
    const Complex mirror = conjugate(packed[bin == 0 ? 0 : points - bin]);
    const Complex even = packed[bin] + mirror;
    const Complex odd = rotate(times_minus_i(packed[bin] - mirror), twiddles + 2 * bin);
    store_lanes(power + bin * lane_count, squared_magnitude(even + odd));
    store_lanes(power + (points - bin) * lane_count, squared_magnitude(even - odd));
  }
}

bool is_supported_fft_size(int64_t size) {
  if (size < 2 || size > PowerSpectrum::max_size || size % 2 != 0) return false;
  while (size % 2 == 0) size /= 2;
  while (size % 5 == 0) size /= 5;
  return size == 1;
}

}  // namespace

PowerSpectrum::PowerSpectrum(int64_t size, int64_t window_size, WindowShape shape) : size_(size) {
  if (!is_supported_fft_size(size) || window_size < 2 || window_size > size) {
    fail(ErrorCode::invalid_argument, "an FFT of ", size, " points with a window of ", window_size,
         " is not supported: the FFT must be an even product of 2s and 5s, from the window's size up to ", max_size);
  }
  half_window_.resize(size);
  const int64_t period = shape == WindowShape::periodic_hann ? window_size : window_size - 1;
  for (int64_t k = 0; k < window_size; ++k) {
    const double hann = 0.5 - 0.5 * std::cos(2 * std::numbers::pi * k / period);
    half_window_[(size - window_size) / 2 + k] = (shape == WindowShape::povey ? std::pow(hann, 0.85) : hann) / 2;
  }
  for (int64_t k = 0; k < size; ++k) {
    const double angle = 2 * std::numbers::pi * k / size;
    twiddles_.push_back(std::cos(angle));
    twiddles_.push_back(-std::sin(angle));
  }
}

void PowerSpectrum::compute(const float* samples, int64_t hop, float* power) const {
  run_vectorised([=, this] {
    std::array<Complex, max_size> values;
    for (int64_t k = 0; k < size_; k += 2) {
      values[k / 2] = {gather(samples + k, hop) * half_window_[k], gather(samples + k + 1, hop) * half_window_[k + 1]};
    }
    StockhamFft fft{values.data(), values.data() + size_ / 2, twiddles_.data(), size_ / 2};
    fft.run_passes<4>();
    fft.run_passes<2>();
    fft.run_passes<5>();
    unpack_power(fft.values, size_ / 2, twiddles_.data(), power);
  });
}

}  // namespace pinna
