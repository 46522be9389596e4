// What the op tests' tensors are too small to reach.
#include <doctest/doctest.h>

#include <cmath>

#include "backends/cpu/kernel_set.h"
#include "backends/cpu/memory.h"

namespace pinna::cpu {
namespace {

TEST_CASE("stores past the caches write the same bytes, at any alignment") {
  constexpr int64_t room = 512;
  std::vector<float> x(room);
  for (size_t i = 0; i < x.size(); ++i) x[i] = 3 * std::sin(static_cast<float>(i));
  const auto written = [&](const RowKernels& kernels, DType type, int64_t offset, int64_t count, bool past_caches) {
    const Memory memory(room * sizeof(float));
    std::fill_n(memory.data(), memory.bytes, std::byte{0xee});
    const Values out{memory.data() + offset * size_of(type), type, past_caches};
    kernels.activate(values_at(x.data()), {}, Activation::gelu_erf, {}, out, count);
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

}  // namespace
}  // namespace pinna::cpu
