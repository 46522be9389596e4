// The drivers of C[M, N] = A[M, K] B[N, K]^T, where B is a weight matrix. A prologue produces the rows of A and an
// epilogue consumes those of C, so the drivers know nothing of the op that they serve.
#pragma once

#include "backends/cpu/weights.h"

namespace pinna::cpu {

// Writes the K floats of one row of A.
using Prologue = std::function<void(int64_t row, float* a_row)>;
// Consumes `count` accumulators of one row of C, starting at `column`. An epilogue may overwrite the accumulators.
using Epilogue = std::function<void(int64_t row, int64_t column, float* accumulators, int64_t count)>;

// Describes both drivers to lowering. The prologue reads any input and fuses the norm and im2col, so lowering has only
// to choose the driver.
MatmulSupport matmul_support(const Tuning& tuning, const PackedWeights& weights);

// Adds the stages of a GEMM on packed operands. It accepts any weights and any M.
void add_gemm(Plan& plan, const PackedWeights& weights, int64_t m, const Prologue& prologue, const Epilogue& epilogue);

// Adds the stages of a GEMV for each of a few rows. It accepts only weights that stayed quantised.
void add_gemv(Plan& plan, const PackedWeights& weights, int64_t m, const Prologue& prologue, const Epilogue& epilogue);

}  // namespace pinna::cpu
