#include "core/host_matrix.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/cancel.h"
#include "core/half.h"

namespace pinna {
namespace {

template <float (*widen)(uint16_t)>
void widen_halves(const std::byte* bytes, int64_t count, float* out) {
  for (int64_t i = 0; i < count; ++i) {
    uint16_t half = 0;
    std::memcpy(&half, bytes + i * sizeof half, sizeof half);
    out[i] = widen(half);
  }
}

void dequantise(const HostMatrix& matrix, int64_t first, int64_t count, float* out) {
  for (int64_t start = 0; start < count; start += quantised_block) {
    const int64_t block = (first + start) / quantised_block;
    const float scale = f16_to_float(matrix.scales[block]);
    const float minimum = matrix.minimums.empty() ? 0.0F : f16_to_float(matrix.minimums[block]);
    for (int64_t i = start; i < start + quantised_block; ++i) {
      out[i] = scale * static_cast<float>(static_cast<int8_t>(matrix.values[first + i])) + minimum;
    }
  }
}

template <class T>
void append(std::vector<T>& to, const std::vector<T>& from) {
  to.insert(to.end(), from.begin(), from.end());
}

template <class T>
std::vector<T> gather_rows(const std::vector<T>& array, int64_t row_count, std::span<const int32_t> rows) {
  const int64_t row_size = std::ssize(array) / row_count;
  std::vector<T> gathered;
  gathered.reserve(rows.size() * row_size);
  for (const int32_t row : rows) {
    const auto first = array.begin() + row * row_size;
    gathered.insert(gathered.end(), first, first + row_size);
  }
  return gathered;
}

}  // namespace

HostMatrix HostMatrix::from_floats(std::span<const float> floats, int64_t rows, int64_t cols) {
  const auto bytes = std::as_bytes(floats);
  return {.rows = rows, .cols = cols, .values = {bytes.begin(), bytes.end()}};
}

void HostMatrix::read_row(int64_t row, float* out) const {
  const int64_t first = row * cols;
  switch (format) {
    case WeightFormat::f32: std::copy_n(values.data() + first * 4, cols * 4, reinterpret_cast<std::byte*>(out)); break;
    case WeightFormat::f16: widen_halves<f16_to_float>(values.data() + first * 2, cols, out); break;
    case WeightFormat::bf16: widen_halves<bf16_to_float>(values.data() + first * 2, cols, out); break;
    case WeightFormat::int8: dequantise(*this, first, cols, out); break;
  }
}

std::vector<float> HostMatrix::to_floats() const {
  std::vector<float> floats(rows * cols);
  for (int64_t row = 0; row < rows; ++row) read_row(row, floats.data() + row * cols);
  return floats;
}

HostMatrix select_rows(const HostMatrix& matrix, std::span<const int32_t> rows) {
  return {.format = matrix.format,
          .rows = std::ssize(rows),
          .cols = matrix.cols,
          .values = gather_rows(matrix.values, matrix.rows, rows),
          .scales = gather_rows(matrix.scales, matrix.rows, rows),
          .minimums = gather_rows(matrix.minimums, matrix.rows, rows)};
}

HostMatrix stack_rows(std::vector<HostMatrix> parts, const std::stop_token& stop) {
  if (parts.size() == 1) return std::move(parts.front());
  const bool alike = std::ranges::all_of(parts, [&](const HostMatrix& part) {
    return part.format == parts.front().format && part.minimums.empty() == parts.front().minimums.empty();
  });
  HostMatrix stack{.format = alike ? parts.front().format : WeightFormat::f32, .cols = parts.front().cols};
  stack.values.reserve(parts.front().values.size() * parts.size());
  for (HostMatrix& part : parts) {
    check_cancelled(stop);
    if (!alike) part = HostMatrix::from_floats(part.to_floats(), part.rows, part.cols);
    stack.rows += part.rows;
    append(stack.values, part.values);
    append(stack.scales, part.scales);
    append(stack.minimums, part.minimums);
    part = {};
  }
  return stack;
}

uint16_t quantise_block(const float* values, std::byte* out) {
  constexpr float most = 127;
  // Adding this constant to a small float leaves the nearest integer in the low bits of the sum's mantissa.
  constexpr float rounder = 0x1.8p23F;
  // Magnitudes are compared as integers, among which a NaN is the largest, so that it reaches the scale.
  int32_t largest = 0;
  for (int64_t i = 0; i < quantised_block; ++i)
    largest = std::max(largest, std::bit_cast<int32_t>(std::abs(values[i])));
  const uint16_t scale = float_to_f16(std::bit_cast<float>(largest) / most);
  const float inverse = scale == 0 ? 0 : 1 / f16_to_float(scale);
  for (int64_t i = 0; i < quantised_block; ++i) {
    out[i] =
        static_cast<std::byte>(std::bit_cast<uint32_t>(std::min(std::max(values[i] * inverse, -most), most) + rounder));
  }
  return scale;
}

HostMatrix quantised(HostMatrix matrix, const std::stop_token& stop) {
  if (matrix.format == WeightFormat::int8) return matrix;
  HostMatrix result{.format = WeightFormat::int8, .rows = matrix.rows, .cols = matrix.cols};
  result.values.reserve(matrix.rows * matrix.cols);
  result.scales.reserve(matrix.rows * matrix.cols / quantised_block);
  std::vector<float> floats(matrix.cols);
  for (int64_t row = 0; row < matrix.rows; ++row) {
    check_cancelled(stop);
    matrix.read_row(row, floats.data());
    result.values.resize((row + 1) * matrix.cols);
    for (int64_t col = 0; col < matrix.cols; col += quantised_block) {
      result.scales.push_back(quantise_block(&floats[col], &result.values[row * matrix.cols + col]));
    }
  }
  return result;
}

HostMatrix taps_outermost(const HostMatrix& weights, int64_t kernel) {
  const int64_t inputs = weights.cols / kernel;
  std::vector<float> original(weights.cols);
  std::vector<float> reordered(weights.rows * weights.cols);
  for (int64_t row = 0; row < weights.rows; ++row) {
    weights.read_row(row, original.data());
    for (int64_t tap = 0; tap < kernel; ++tap) {
      for (int64_t in = 0; in < inputs; ++in) {
        reordered[row * weights.cols + tap * inputs + in] = original[in * kernel + tap];
      }
    }
  }
  return HostMatrix::from_floats(reordered, weights.rows, weights.cols);
}

}  // namespace pinna
