// The three tensor-core kernels for Linear, and how each is fitted to a shape.
#pragma once

#include "backends/cuda/plan.h"

namespace pinna::cuda {

// With a norm, x is f32 and within a warp's reach; without, it is f16 and padded. Any epilogue will do.
// Adds nothing and returns false if a row of weights is too long for shared memory.
bool add_few_rows_product(Plan& plan, const LinearArguments& linear, const NormView& norm);

// x and the weights are f16 and padded, and the epilogue is one of kernels/fragment_epilogue.cuh.
// `settled` says that no earlier launch writes the weights.
void add_tiled_product(Plan& plan, const LinearArguments& linear, bool settled);

}  // namespace pinna::cuda
