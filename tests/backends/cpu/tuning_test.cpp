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

TEST_CASE("precise weights get neither bf16 nor int8 with int16 accumulators") {
  for (const KernelSet& set : usable_kernel_sets()) {
    const std::string name = set.name;
    INFO(name);
    const GemmKernels* int16 = &set.gemm(Precision::balanced, WeightUse::few_rows);
    const bool has_narrow_int8 = name == "avx2" || name == "avx512";
    CHECK(&set.gemm(Precision::balanced, WeightUse::many_rows_precise) == int16);
    CHECK(&set.gemm(Precision::fast, WeightUse::many_rows_precise) ==
          (has_narrow_int8 ? int16 : &set.gemm(Precision::fast, WeightUse::many_rows)));
  }
}

}  // namespace
}  // namespace pinna::cpu
