#include "core/host_matrix.h"

#include <doctest/doctest.h>

#include <cmath>
#include <limits>

namespace pinna::test {
namespace {

TEST_CASE("a quantised value is within half a step of its block, however small its neighbours' blocks are") {
  const std::vector<float> sizes{1, 0, 3e-4F, 250};  // The block of 3e-4 gets a subnormal f16 scale.
  std::vector<float> values(sizes.size() * quantised_block);
  for (size_t i = 0; i < values.size(); ++i) values[i] = sizes[i / quantised_block] * std::sin(static_cast<float>(i));
  const HostMatrix matrix = quantised(HostMatrix::from_floats(values, 2, 2 * quantised_block));
  REQUIRE(matrix.format == WeightFormat::int8);
  const std::vector<float> rounded = matrix.to_floats();
  for (size_t i = 0; i < values.size(); ++i) {
    CHECK(std::abs(rounded[i] - values[i]) <= 0.51F * sizes[i / quantised_block] / 127);
  }
}

TEST_CASE("quantising hides neither a NaN nor an infinity") {
  for (const float odd : {std::numeric_limits<float>::quiet_NaN(), -std::numeric_limits<float>::infinity()}) {
    std::vector<float> values(quantised_block, 1);
    values[5] = odd;
    CHECK_FALSE(std::isfinite(quantised(HostMatrix::from_floats(values, 1, quantised_block)).to_floats()[5]));
  }
}

TEST_CASE("selected rows keep their scales") {
  std::vector<float> values;
  for (const float value : {127.0F, 254.0F, -508.0F}) values.insert(values.end(), quantised_block, value);
  const HostMatrix matrix = quantised(HostMatrix::from_floats(values, 3, quantised_block));
  const std::vector<float> selected = select_rows(matrix, std::vector<int32_t>{2, 0}).to_floats();
  CHECK((selected.size() == 2 * quantised_block && selected.front() == -508 && selected.back() == 127));
}

}  // namespace
}  // namespace pinna::test
