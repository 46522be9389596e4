#include <doctest/doctest.h>

#include "backends/cpu/kernel_set.h"

namespace pinna::cpu {
namespace {

TEST_CASE("each kernel set's tiles hold whole micro-panels and whole heads") {
  for (const KernelSet& set : usable_kernel_sets()) {
    INFO(std::string(set.name));
    CHECK(set.tuning.gemm_tile_columns % kv_head_size == 0);
    for (const auto& gemms : {set.few_rows, set.many_rows}) {
      for (const GemmKernels* gemm : gemms) {
        CHECK(set.tuning.gemm_tile_rows % (2 * gemm->mr) == 0);
        CHECK(set.tuning.attention_tile_queries % gemm->mr == 0);
        CHECK(set.tuning.tall_gemm_tile_rows % gemm->mr == 0);
        CHECK(kv_head_size % gemm->nr == 0);
      }
    }
  }
}

TEST_CASE("precise weights leave the many-rows kernels only in balanced, where those may round to bf16") {
  const std::array<GemmKernels, 2> kernels{};
  const GemmKernels* few = kernels.data();
  const GemmKernels* many = &kernels[1];
  const KernelSet set{.few_rows = {few, few, few}, .many_rows = {many, many, many}};
  CHECK(&set.gemm(Precision::balanced, WeightUse::many_rows) == many);
  CHECK(&set.gemm(Precision::balanced, WeightUse::many_rows_precise) == few);
  CHECK(&set.gemm(Precision::fast, WeightUse::many_rows_precise) == many);
}

}  // namespace
}  // namespace pinna::cpu
