// A matrix of weights in host memory, on its way from a file to a back end.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <stop_token>
#include <vector>

namespace pinna {

enum class WeightFormat { f32, f16, bf16, int8 };

// The int8 format divides each row into blocks of this many values, which share a scale and a minimum.
inline constexpr int64_t quantised_block = 32;

// The values are row-major, without gaps. In the int8 format, a value stands for scale * value + minimum, with its
// block's scale and minimum, and `cols` is a multiple of `quantised_block`.
struct HostMatrix {
  WeightFormat format = WeightFormat::f32;
  int64_t rows = 0;
  int64_t cols = 0;
  std::vector<std::byte> values;
  std::vector<uint16_t> scales;    // an f16 for each block; empty unless the format is int8
  std::vector<uint16_t> minimums;  // an f16 for each block; empty if all minimums are zero

  static HostMatrix from_floats(std::span<const float> floats, int64_t rows, int64_t cols);

  // Converts one row to f32, and writes its `cols` values to `out`.
  void read_row(int64_t row, float* out) const;
  std::vector<float> to_floats() const;
};

// Copies the listed rows, in the list's order, into a matrix of the same format.
HostMatrix select_rows(const HostMatrix& matrix, std::span<const int32_t> rows);

// Concatenates the rows of matrices of one width. If their formats differ, the result is f32.
HostMatrix stack_rows(std::vector<HostMatrix> parts, const std::stop_token& stop = {});

// Quantises one block of floats symmetrically to int8 at `out`, and returns the f16 scale. A NaN or an infinity among
// the floats makes the scale non-finite, so that damaged weights are not hidden.
uint16_t quantise_block(const float* values, std::byte* out);

// Quantises a matrix to the int8 format, without minimums. `cols` must be a multiple of `quantised_block`. A matrix
// that is int8 already is returned as it is.
HostMatrix quantised(HostMatrix matrix, const std::stop_token& stop = {});

// Reorders a convolution's [out, in * kernel] weights to [out, kernel * in], which is what Conv takes.
HostMatrix taps_outermost(const HostMatrix& weights, int64_t kernel);

}  // namespace pinna
