// A matrix of weights in host memory, on its way from a file to a back end.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <stop_token>
#include <vector>

namespace pinna {

enum class WeightFormat { f32, f16, bf16, int8 };

// How many neighbours in a row share an int8 scale.
inline constexpr int64_t quantised_block = 32;

// Row-major and dense. An int8 value stands for scale * value + minimum, and `cols` is then whole blocks.
struct HostMatrix {
  WeightFormat format = WeightFormat::f32;
  int64_t rows = 0;
  int64_t cols = 0;
  std::vector<std::byte> values;
  std::vector<uint16_t> scales;    // f16, one a block; int8 only
  std::vector<uint16_t> minimums;  // f16, one a block, or empty for zeros

  static HostMatrix from_floats(std::span<const float> floats, int64_t rows, int64_t cols);

  // Widens one row into the `cols` floats at `out`.
  void read_row(int64_t row, float* out) const;
  std::vector<float> to_floats() const;
};

// The rows of all parts, which have the same width. Parts of different formats come out as f32.
HostMatrix stack_rows(std::vector<HostMatrix> parts, const std::stop_token& stop = {});

// The same in 8 bits, without minimums. Its rows are whole blocks.
HostMatrix quantised(HostMatrix matrix, const std::stop_token& stop = {});

// Reorders a convolution's [out, in * kernel] weights to [out, kernel * in], which is what Conv1d takes.
HostMatrix taps_outermost(const HostMatrix& weights, int64_t kernel);

}  // namespace pinna
