#include "models/random_weights.h"

#include <bit>
#include <cmath>
#include <numeric>
#include <random>

#include "core/half.h"

namespace pinna {
namespace {

// Draws uniformly from (-1, 1), and never gives 0. The standard library's distributions are avoided because their
// results differ between implementations.
float draw(std::mt19937_64& random) { return (static_cast<float>(random() >> 52) + 0.5F) / 2048 - 1; }

HostMatrix random_vector(int64_t size, float centre, std::mt19937_64& random) {
  constexpr float spread = 0.1F;
  std::vector<float> values(size);
  for (float& value : values) value = centre + spread * draw(random);
  return HostMatrix::from_floats(values, 1, size);
}

// Drawing each of a large model's values would take many seconds, so each row is copied from a different offset in
// one short array of random values.
HostMatrix random_matrix(int64_t rows, int64_t cols, std::mt19937_64& random) {
  const float bound = std::sqrt(3.0F / static_cast<float>(cols));  // This makes a row's L2 norm about 1.
  const uint64_t starts = std::bit_ceil<uint64_t>(rows);
  std::vector<uint16_t> run(starts + cols);
  for (uint16_t& value : run) value = float_to_f16(bound * draw(random));

  HostMatrix matrix{.format = WeightFormat::f16, .rows = rows, .cols = cols};
  matrix.values.reserve(rows * cols * sizeof(uint16_t));
  const uint64_t step = random() | 1;  // An odd step modulo a power of two repeats no offset.
  for (int64_t row = 0; row < rows; ++row) {
    const auto bytes = std::as_bytes(std::span(run).subspan(row * step % starts, cols));
    matrix.values.insert(matrix.values.end(), bytes.begin(), bytes.end());
  }
  return matrix;
}

}  // namespace

HostMatrix random_weight(std::string_view name, std::span<const int64_t> shape, uint64_t seed) {
  std::mt19937_64 random(seed);
  if (shape.size() == 1) return random_vector(shape[0], name.ends_with(".bias") ? 0 : 1, random);
  return random_matrix(shape[0], std::accumulate(shape.begin() + 1, shape.end(), int64_t{1}, std::multiplies()),
                       random);
}

}  // namespace pinna
