#include "core/host_matrix.h"

#include <algorithm>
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
