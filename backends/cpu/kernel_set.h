// A kernel set is the SIMD kernels and the tuning for one instruction set, such as "avx2".
#pragma once

#include <array>
#include <vector>

#include "backends/cpu/direct_conv_kernels.h"
#include "backends/cpu/kernels.h"
#include "backends/cpu/tuning.h"

namespace pinna::cpu {

struct KernelSet {
  using GemmByPrecision = std::array<const GemmKernels*, 3>;
  using ConvByPrecision = std::array<const DirectConvKernels*, 3>;

  const char* name;
  Tuning tuning;
  const RowKernels* rows;
  GemmByPrecision few_rows;
  GemmByPrecision many_rows;
  // These never round to bf16, and never give up some of int8's range for the sake of int16 accumulators.
  GemmByPrecision many_rows_precise;
  ConvByPrecision direct_conv;
  // This is the f32 GEMM with less padding along K. It cannot pack a softmax.
  GemmKernels short_k_gemm;

  const GemmKernels& gemm(Precision precision, WeightUse use) const {
    const auto index = static_cast<size_t>(precision);
    if (use == WeightUse::few_rows) return *few_rows[index];
    return *(use == WeightUse::many_rows ? many_rows : many_rows_precise)[index];
  }
};

// Returns the kernel sets that this processor can run, the fastest first.
std::vector<KernelSet> usable_kernel_sets();

}  // namespace pinna::cpu
