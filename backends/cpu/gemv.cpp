// GEMV on quantised weights, for a few rows. One stage runs the prologue and keeps A in f32; the next computes C in the
// same tiles as a GEMM, dequantising B in registers. It is bound by reading the weights from memory once.
#include "backends/cpu/gemm_tiling.h"

namespace pinna::cpu {

void add_gemv(Plan& plan, const PackedWeights& weights, int64_t m, const Prologue& prologue, const Epilogue& epilogue) {
  const QuantisedMatrix b = weights.quantised();
  const auto a = plan.shared_array<float>(m * b.k);
  plan.for_each_row(m, b.k, [=](int64_t row, const Scratch& scratch) { prologue(row, scratch[a] + row * b.k); });
  const auto multiply = [=, &kernels = plan.row_kernels](const OutputPanel& c, const Scratch& scratch) {
    kernels.gemv_quantised(scratch[a] + c.row * b.k, c.rows, b, c.column, c.columns, c.accumulators, c.stride);
  };
  add_tile_loop(plan, choose_tiling(plan, weights, m), multiply, epilogue);
}

}  // namespace pinna::cpu
