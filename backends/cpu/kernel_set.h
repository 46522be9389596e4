// A kernel set is the SIMD kernels and the tuning for one instruction set, such as "avx2".
#pragma once

#include <array>
#include <vector>

#include "backends/cpu/kernels.h"
#include "backends/cpu/tuning.h"

namespace pinna::cpu {

struct KernelSet {
  using GemmByPrecision = std::array<const GemmKernels*, 3>;

  const char* name;
  Tuning tuning;
  const RowKernels* rows;
  GemmByPrecision few_rows;
  GemmByPrecision many_rows;

  const GemmKernels& gemm(Precision precision, WeightUse use) const {
    // The few-rows kernels never round to bf16.
    const bool avoids_bf16 = use == WeightUse::many_rows_precise && precision == Precision::balanced;
    return *(use == WeightUse::few_rows || avoids_bf16 ? few_rows : many_rows)[static_cast<size_t>(precision)];
  }
};

// Returns the kernel sets that this processor can run, the fastest first.
std::vector<KernelSet> usable_kernel_sets();

}  // namespace pinna::cpu
