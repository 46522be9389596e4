// GEMM. One stage runs the prologue and packs A; the next computes C tile by tile, over the whole of K. A tile's part
// of packed B stays in the L2 cache while the micro-panels of A pass through L1. A large M is bound by arithmetic. An M
// of at most MR, as in a decoding step, is bound by reading the weights from memory once.
//
// A tall GEMM, such as a convolution's, has one stage instead. A tile packs its own rows of A and multiplies them by
// the whole of B, so packed A never leaves the CPU caches and takes no memory that grows with M.
#include "backends/cpu/gemm.h"

#include "backends/cpu/gemm_tiling.h"

namespace pinna::cpu {
namespace {

bool is_tall(const Plan& plan, int64_t m, int64_t n) {
  const Tuning& tuned = plan.tuning;
  return m >= tuned.tall_gemm_ratio * n && m >= tuned.tall_gemm_tile_rows * tuned.gemm_tiles_per_thread * plan.threads;
}

// `b_of(scratch)` returns the address of packed B.
template <class PackedBOf>
void add_tall_gemm(Plan& plan, const PackedGemm& gemm, GemmTiling tiling, PackedBOf b_of, const Prologue& prologue,
                   const Epilogue& epilogue) {
  // If B is one tile wide, it stays in the L2 cache anyway, and a single micro-panel of A can then stay in L1.
  const int64_t tile_rows = plan.tuning.tall_gemm_tile_rows;
  tiling.tile_rows = tiling.n <= tiling.tile_columns ? tiling.mr : tile_rows;
  const auto packed_a = plan.thread_array<PackedLane>(gemm.a_size(tiling.tile_rows));
  const auto a_row = plan.thread_array<float>(gemm.padded_k());
  const auto accumulators = plan.thread_array<float>(tiling.mr * tiling.tile_columns);
  plan.add_stage(tiling.m, tile_rows, [=, &gemm](int64_t begin, int64_t end, const Scratch& scratch) {
    for (int64_t first = begin; first < end; first += tiling.tile_rows) {
      for (int64_t row = first; row < std::min(first + tiling.tile_rows, end); ++row) {
        prologue(row, scratch[a_row]);
        gemm.pack_a(scratch[a_row], scratch[packed_a], row - first);
      }
      const auto multiply = [&](const OutputPanel& c) {
        const PackedLane* a_panel = scratch[packed_a] + gemm.a_size(c.row - first);
        gemm.multiply(a_panel, c.rows, b_of(scratch), c.column, c.columns, c.accumulators, c.stride);
      };
      for (int64_t column = 0; column < tiling.n; column += tiling.tile_columns) {
        compute_tile(tiling, first, column, scratch[accumulators], multiply, epilogue);
      }
    }
  });
}

}  // namespace

void add_gemm(Plan& plan, const PackedWeights& weights, int64_t m, const Prologue& prologue, const Epilogue& epilogue) {
  const PackedGemm& gemm = weights.gemm;
  const auto scratch_b = weights.is_packed() ? SharedArray<PackedLane>() : weights.pack_into_scratch(plan);
  const auto b_of = [scratch_b, &weights](const Scratch& scratch) {
    return weights.is_packed() ? weights.packed_b() : scratch[scratch_b];
  };
  const GemmTiling tiling = choose_tiling(plan, weights, m);
  if (is_tall(plan, m, tiling.n)) return add_tall_gemm(plan, gemm, tiling, b_of, prologue, epilogue);

  const auto packed_a = plan.shared_array<PackedLane>(gemm.a_size(m));
  const auto a_row = plan.thread_array<float>(gemm.padded_k());
  plan.for_each_row(m, gemm.padded_k(), [=, &gemm](int64_t row, const Scratch& scratch) {
    prologue(row, scratch[a_row]);
    gemm.pack_a(scratch[a_row], scratch[packed_a], row);
  });
  const auto multiply = [=, &gemm](const OutputPanel& c, const Scratch& scratch) {
    const PackedLane* a_panel = scratch[packed_a] + gemm.a_size(c.row);
    gemm.multiply(a_panel, c.rows, b_of(scratch), c.column, c.columns, c.accumulators, c.stride);
  };
  add_tile_loop(plan, tiling, multiply, epilogue);
}

}  // namespace pinna::cpu
