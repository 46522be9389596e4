// Each lane holds a frame of its own, so the transform needs no shuffles, and arithmetic bounds it. Packaged FFTs take
// one frame at a time, which is several times slower at these sizes. A real frame is transformed as a complex one of
// half the length, by Stockham's self-sorting passes, and then untangled.
#include "audio/power_spectrum.h"

#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#include "audio/lanes.h"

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

Complex rotate(const Complex& a, const float* root) {
  return {a.real * root[0] - a.imaginary * root[1], a.real * root[1] + a.imaginary * root[0]};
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

// `stride` interleaved transforms of `length` points each are still to be done on `values`.
struct Transform {
  Complex* values;
  Complex* spare;
  const float* roots;
  int64_t length;
  int64_t stride = 1;

  template <int radix>
  void split_while_possible() {
    for (; length % radix == 0; length /= radix, stride *= radix) {
      for (int64_t point = 0; point < length / radix; ++point) {
        for (int64_t offset = 0; offset < stride; ++offset) split<radix>(point, offset);
      }
      std::swap(values, spare);
    }
  }

  template <int radix>
  void split(int64_t point, int64_t offset) const {
    std::array<Complex, radix> inputs;
#pragma GCC unroll 5
    for (int k = 0; k < radix; ++k) inputs[k] = values[offset + stride * (point + k * (length / radix))];
    const std::array<Complex, radix> outputs = butterfly(inputs);
    Complex* out = spare + offset + stride * radix * point;
    out[0] = outputs[0];
    // The roots are those of the real frame, which is twice as long.
#pragma GCC unroll 5
    for (int k = 1; k < radix; ++k) out[k * stride] = rotate(outputs[k], roots + 4 * stride * point * k);
  }
};

Lanes gather(const float* x, int64_t hop) {
  return Lanes{x[0], x[hop], x[2 * hop], x[3 * hop], x[4 * hop], x[5 * hop], x[6 * hop], x[7 * hop]};
}

// `packed` is the transform of the even samples plus i times that of the odd ones.
void untangle(const Complex* packed, int64_t points, const float* roots, float* power) {
  for (int64_t bin = 0; bin <= points / 2; ++bin) {
    const Complex mirror = conjugate(packed[bin == 0 ? 0 : points - bin]);
    const Complex even = packed[bin] + mirror;
    const Complex odd = rotate(times_minus_i(packed[bin] - mirror), roots + 2 * bin);
    store_lanes(power + bin * lane_count, squared_magnitude(even + odd));
    store_lanes(power + (points - bin) * lane_count, squared_magnitude(even - odd));
  }
}

}  // namespace

PowerSpectrum::PowerSpectrum(int64_t size) : size_(size) {
  for (int64_t k = 0; k < size; ++k) {
    const double angle = 2 * std::numbers::pi * k / size;
    half_window_.push_back(0.25 - 0.25 * std::cos(angle));  // untangling doubles everything
    roots_.push_back(std::cos(angle));
    roots_.push_back(-std::sin(angle));
  }
}

void PowerSpectrum::compute(const float* samples, int64_t hop, float* power) const {
  run_vectorised([=, this] {
    std::array<Complex, max_size / 2> values;
    std::array<Complex, max_size / 2> spare;
    for (int64_t k = 0; k < size_; k += 2) {
      values[k / 2] = {gather(samples + k, hop) * half_window_[k], gather(samples + k + 1, hop) * half_window_[k + 1]};
    }
    Transform transform{values.data(), spare.data(), roots_.data(), size_ / 2};
    transform.split_while_possible<4>();
    transform.split_while_possible<2>();
    transform.split_while_possible<5>();
    untangle(transform.values, size_ / 2, roots_.data(), power);
  });
}

}  // namespace pinna
