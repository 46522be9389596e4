#include "backends/cpu/kernel_set.h"

#include <algorithm>

#include "platform/cpu_features.h"

// What simd/ defines for an instruction set. One that only adds integer products defines only those.
#define PINNA_DECLARE_KERNELS(set)                                                    \
  namespace pinna::cpu::set {                                                         \
  extern const RowKernels row_kernels;                                                \
  extern const ProductKernels f32_product, bf16_product, int16_product, int8_product; \
  }

#if defined(__aarch64__)
PINNA_DECLARE_KERNELS(neon)
PINNA_DECLARE_KERNELS(neon_dot)
#else
PINNA_DECLARE_KERNELS(baseline)
PINNA_DECLARE_KERNELS(avx2)
PINNA_DECLARE_KERNELS(avx_vnni)
PINNA_DECLARE_KERNELS(avx512)
PINNA_DECLARE_KERNELS(avx512_vnni)
PINNA_DECLARE_KERNELS(amx)
#endif

namespace pinna::cpu {

std::vector<KernelSet> usable_kernel_sets() {
  const CpuFeatures features = detect_cpu_features();
  std::vector<KernelSet> sets;
  const auto add = [&sets](bool usable, const char* name, const RowKernels& rows, double f32_flops,
                           const KernelSet::ByPrecision& products) {
    if (usable) sets.push_back({name, &rows, products, products, f32_flops});
  };
#if defined(__aarch64__)
  add(true, "neon", neon::row_kernels, 30e9, {&neon::f32_product, &neon::int16_product, &neon::int8_product});
  add(features.neon_dot, "neon-dot", neon::row_kernels, 30e9,
      {&neon::f32_product, &neon::int16_product, &neon_dot::int8_product});
#else
  add(true, "baseline", baseline::row_kernels, 15e9,
      {&baseline::f32_product, &baseline::int16_product, &baseline::int8_product});
  add(features.avx2, "avx2", avx2::row_kernels, 70e9, {&avx2::f32_product, &avx2::int16_product, &avx2::int8_product});
  add(features.avx_vnni, "avx-vnni", avx2::row_kernels, 70e9,
      {&avx2::f32_product, &avx_vnni::int16_product, &avx_vnni::int8_product});
  add(features.avx512, "avx512", avx512::row_kernels, 120e9,
      {&avx512::f32_product, &avx512::int16_product, &avx512::int8_product});
  // Its int16 sums run over twice as many bytes as AVX2's, which leaves each of them fewer bits.
  if (features.avx512) sets.back().coarsest_scores = Precision::balanced;
  const KernelSet::ByPrecision vnni{&avx512::f32_product, &avx512_vnni::int16_product, &avx512_vnni::int8_product};
  add(features.avx512_vnni, "avx512-vnni", avx512::row_kernels, 120e9, vnni);
  add(features.amx, "amx", avx512::row_kernels, 120e9, vnni);
  if (features.amx) {
    // A decoder's few rows would leave the tiles almost empty.
    sets.back().many_rows = {&avx512::f32_product, &amx::bf16_product, &amx::int8_product};
    // At a head's depth, scaling int8 sums would take longer than bf16's whole product.
    sets.back().coarsest_scores = Precision::balanced;
  }
#endif
  std::ranges::reverse(sets);
  return sets;
}

}  // namespace pinna::cpu
