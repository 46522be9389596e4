// GEMM. One stage runs the prologue and packs A; the next computes C tile by tile, over the whole of K. A tile's part
// of packed B stays in the L2 cache while the micro-panels of A pass through L1. A large M is bound by arithmetic. An M
// of at most MR, as in a decoding step, is bound by reading the weights from memory once.
#include "backends/cpu/gemm.h"

#include "backends/cpu/gemm_tiling.h"

namespace pinna::cpu {

void add_gemm(Plan& plan, const PackedWeights& weights, int64_t m, const Prologue& prologue, const Epilogue& epilogue) {
  const PackedGemm& gemm = weights.gemm;
  const auto scratch_b = weights.is_packed() ? SharedArray<PackedLane>() : weights.pack_into_scratch(plan);
  const auto packed_a = plan.shared_array<PackedLane>(gemm.a_size(m));
  const auto a_row = plan.thread_array<float>(gemm.padded_k());
  plan.for_each_row(m, gemm.padded_k(), [=, &gemm](int64_t row, const Scratch& scratch) {
    prologue(row, scratch[a_row]);
    gemm.pack_a(scratch[a_row], scratch[packed_a], row);
  });
  const auto multiply = [=, &weights, &gemm](const OutputPanel& c, const Scratch& scratch) {
    const PackedLane* a_panel = scratch[packed_a] + gemm.a_size(c.row);
    PackedLane* b = weights.is_packed() ? weights.packed_b() : scratch[scratch_b];
    gemm.multiply(a_panel, c.rows, b, c.column, c.columns, c.accumulators, c.stride);
  };
  add_tile_loop(plan, choose_tiling(plan, weights, m), multiply, epilogue);
}

}  // namespace pinna::cpu
