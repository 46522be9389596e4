#include "backends/cpu/kernel_set.h"

#include <algorithm>

#include "platform/cpu_features.h"

// Declares the tables that simd/ can define for an instruction set. An extension such as VNNI defines only the GEMM
// formats that it speeds up, and its kernel set takes the other tables from the instruction set that it extends.
#define PINNA_DECLARE_KERNELS(set)                                     \
  namespace pinna::cpu::set {                                          \
  extern const RowKernels row_kernels;                                 \
  extern const GemmKernels f32_gemm, bf16_gemm, int16_gemm, int8_gemm; \
  extern const DirectConvKernels f32_conv, int16_conv, int8_conv;      \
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
  const auto add = [&sets](bool usable, const char* name, const Tuning& its_tuning, const RowKernels& rows,
                           const KernelSet::GemmByPrecision& gemms, const KernelSet::ConvByPrecision& convs) {
    GemmKernels short_k = *gemms.front();
    short_k.k_multiple = memory_streams;
    short_k.pack_a_softmax = nullptr;
    if (usable) sets.push_back({name, its_tuning, &rows, gemms, gemms, gemms, convs, short_k});
  };
#if defined(__aarch64__)
  add(true, "neon", tuning::neon, neon::row_kernels, {&neon::f32_gemm, &neon::int16_gemm, &neon::int8_gemm},
      {&neon::f32_conv, &neon::int16_conv, &neon::int16_conv});
  add(features.neon_dot, "neon-dot", tuning::neon_dot, neon::row_kernels,
      {&neon::f32_gemm, &neon::int16_gemm, &neon_dot::int8_gemm},
      {&neon_dot::f32_conv, &neon_dot::int16_conv, &neon_dot::int8_conv});
#else
  add(true, "baseline", tuning::baseline, baseline::row_kernels,
      {&baseline::f32_gemm, &baseline::int16_gemm, &baseline::int8_gemm},
      {&baseline::f32_conv, &baseline::int16_conv, &baseline::int16_conv});
  add(features.avx2, "avx2", tuning::avx2, avx2::row_kernels, {&avx2::f32_gemm, &avx2::int16_gemm, &avx2::int8_gemm},
      {&avx2::f32_conv, &avx2::int16_conv, &avx2::int16_conv});
  if (features.avx2) sets.back().many_rows_precise = {&avx2::f32_gemm, &avx2::int16_gemm, &avx2::int16_gemm};
  add(features.avx_vnni, "avx-vnni", tuning::avx_vnni, avx2::row_kernels,
      {&avx2::f32_gemm, &avx_vnni::int16_gemm, &avx_vnni::int8_gemm},
      {&avx_vnni::f32_conv, &avx_vnni::int16_conv, &avx_vnni::int8_conv});
  add(features.avx512, "avx512", tuning::avx512, avx512::row_kernels,
      {&avx512::f32_gemm, &avx512::int16_gemm, &avx512::int8_gemm},
      {&avx512::f32_conv, &avx512::int16_conv, &avx512::int16_conv});
  if (features.avx512) sets.back().many_rows_precise = {&avx512::f32_gemm, &avx512::int16_gemm, &avx512::int16_gemm};
  const KernelSet::GemmByPrecision vnni{&avx512::f32_gemm, &avx512_vnni::int16_gemm, &avx512_vnni::int8_gemm};
  const KernelSet::ConvByPrecision vnni_convs{&avx512_vnni::f32_conv, &avx512_vnni::int16_conv,
                                              &avx512_vnni::int8_conv};
  add(features.avx512_vnni, "avx512-vnni", tuning::avx512_vnni, avx512::row_kernels, vnni, vnni_convs);
  add(features.amx, "amx", tuning::amx, avx512::row_kernels, vnni, vnni_convs);
  // A decoding step's few rows would leave AMX's tile registers almost empty, so `few_rows` keeps the VNNI kernels.
  if (features.amx) {
    sets.back().many_rows = {&avx512::f32_gemm, &amx::bf16_gemm, &amx::int8_gemm};
    sets.back().many_rows_precise = {&avx512::f32_gemm, &avx512_vnni::int16_gemm, &amx::int8_gemm};
  }
#endif
  std::ranges::reverse(sets);
  return sets;
}

}  // namespace pinna::cpu
