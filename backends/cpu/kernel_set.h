// Which kernels a processor runs.
#pragma once

#include <array>
#include <vector>

#include "backends/cpu/kernels.h"

namespace pinna::cpu {

struct KernelSet {
  using ByPrecision = std::array<const ProductKernels*, 3>;

  const char* name;
  const RowKernels* rows;
  ByPrecision few_rows;
  ByPrecision many_rows;
  double f32_flops;                             // of one core, roughly
  Precision coarsest_scores = Precision::fast;  // of attention

  const ProductKernels& product(Precision precision, WeightUse use) const {
    return *(use == WeightUse::few_rows ? few_rows : many_rows)[static_cast<size_t>(precision)];
  }
};

// The sets that this processor can run, the fastest first.
std::vector<KernelSet> usable_kernel_sets();

}  // namespace pinna::cpu
