// Tests the cases of the row kernels that the op suite misses, because its tensors are small and random.
#include <doctest/doctest.h>

#include <cmath>
#include <numbers>

#include "backends/cpu/kernel_set.h"
#include "backends/cpu/memory.h"
#include "core/half.h"

namespace pinna::cpu {
namespace {

TEST_CASE("non-temporal stores write the same bytes as ordinary stores, at any alignment") {
  constexpr int64_t room = 512;
  std::vector<float> x(room);
  for (size_t i = 0; i < x.size(); ++i) x[i] = 3 * std::sin(static_cast<float>(i));
  const auto written = [&](const RowKernels& kernels, DType type, int64_t offset, int64_t count, bool non_temporal) {
    const Memory memory(room * sizeof(float));
    std::fill_n(memory.data(), memory.bytes, std::byte{0xee});
    const FloatPointer out{memory.data() + offset * size_of(type), type, non_temporal};
    kernels.activate(floats_at(x.data()), {}, Activation::gelu_erf, {}, out, count);
    return std::vector(memory.data(), memory.data() + memory.bytes);
  };
  for (const KernelSet& set : usable_kernel_sets()) {
    for (const DType type : {DType::f32, DType::f16, DType::bf16}) {
      for (const int64_t count : {1, 7, 64, 71, 384, 401}) {
        for (int64_t offset = 0; offset <= 16; ++offset) {
          INFO(set.name, ", type ", static_cast<int>(type), ", ", count, " from ", offset);
          CHECK(written(*set.rows, type, offset, count, true) == written(*set.rows, type, offset, count, false));
        }
      }
    }
  }
}

TEST_CASE("a residual that cancels a GELU shows no error of it in f16") {
  std::vector<float> x(200);
  std::vector<float> residual(x.size());
  for (size_t i = 0; i < x.size(); ++i) {
    x[i] = static_cast<float>(i) / 50 - 2;
    residual[i] = static_cast<float>(-0.5 * x[i] * (1 + std::erf(x[i] / std::numbers::sqrt2)));
  }
  for (const KernelSet& set : usable_kernel_sets()) {
    std::vector<uint16_t> out(x.size());
    set.rows->activate(floats_at(x.data()), {}, Activation::gelu_erf, floats_at(residual.data()),
                       {out.data(), DType::f16}, std::ssize(x));
    for (const uint16_t half : out) CHECK_MESSAGE(std::abs(f16_to_float(half)) < 2e-6F, set.name);
  }
}

}  // namespace
}  // namespace pinna::cpu
