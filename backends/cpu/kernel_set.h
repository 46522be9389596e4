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
    return *(use == WeightUse::few_rows ? few_rows : many_rows)[static_cast<size_t>(precision)];
  }
};

// Returns the kernel sets that this processor can run, the fastest first.
std::vector<KernelSet> usable_kernel_sets();

}  // namespace pinna::cpu
