// Chooses the tiling of kernels/gemv.cu for a shape, and launches it.
#include <algorithm>

#include "backends/cuda/gemm.h"
#include "backends/cuda/kernels/shared_memory.h"
#include "core/error.h"
#include "core/integers.h"

namespace pinna::cuda {
namespace {

constexpr int64_t gemv_tile_cols = GemvArguments::tile_cols;
// The kernel needs a thread for each output of a tile, which takes this many warps.
constexpr int64_t min_splits = GemvArguments::rows_per_block * gemv_tile_cols / warp_size;

// Every GPU from Turing on has this many registers in an SM.
constexpr int64_t registers_per_sm = 64 << 10;
// From Ampere on, the driver reserves this much shared memory for each block.
constexpr int64_t reserved_shared_bytes = 1024;

// The sizes that follow from the op alone.
struct GemvProblem {
  int64_t rows = 0;
  int64_t cols = 0;
  int64_t padded_k = 0;
  int64_t row_bytes = 0;  // the bytes from one weight row to the next in global memory
  bool is_int8 = false;
  bool has_norm = false;

  int64_t block_rows() const { return std::min<int64_t>(rows, GemvArguments::rows_per_block); }
  int64_t row_groups() const { return ceil_div(rows, GemvArguments::rows_per_block); }

  // Lanes read half as many bytes of an int8 row, so half the padding puts the next row in other banks.
  int64_t weights_pitch() const {
    return round_up(row_bytes, GemvArguments::row_padding) + GemvArguments::row_padding / (is_int8 ? 2 : 1);
  }
};

GemvProblem gemv_problem(const GpuWeights& weights, int64_t rows, bool has_norm) {
  const bool is_int8 = weights.view.values.type == Element::int8;
  return {.rows = rows,
          .cols = weights.shape.rows,
          .padded_k = weights.padded_cols(),
          .row_bytes = weights.view.values.stride * (is_int8 ? 1 : size_of(DType::f16)),
          .is_int8 = is_int8,
          .has_norm = has_norm};
}

int64_t gemv_shared_bytes(const GemvProblem& problem, int64_t block_cols) {
  return GemvMemory<int64_t>{.start = 0,
                             .block_cols = narrow(block_cols),
                             .weights_pitch = narrow(problem.weights_pitch()),
                             .rows = narrow(problem.block_rows()),
                             .padded_k = narrow(problem.padded_k),
                             .has_norm = problem.has_norm}
      .end();
}

// Returns the most output columns whose weights fit in one block's shared memory, which may be none.
int64_t max_block_cols(const Gpu& gpu, const GemvProblem& problem) {
  if (problem.weights_pitch() > gpu.tuning.shared_bytes) return 0;
  const int64_t room = gpu.tuning.shared_bytes - gemv_shared_bytes(problem, 0);
  return std::min(GemvArguments::max_tiles * gemv_tile_cols, room / problem.weights_pitch());
}

// If one block on each SM can hold all the weights, they are all prefetched before the previous kernel ends. Otherwise
// the blocks are small enough for several to share an SM, so that one computes while the others wait for their weights.
int64_t choose_block_cols(const Gpu& gpu, const GemvProblem& problem) {
  const int64_t limit = max_block_cols(gpu, problem);
  const int64_t cols_per_sm = ceil_div(problem.cols * problem.row_groups(), gpu.multiprocessors);
  if (cols_per_sm <= limit) return std::max(cols_per_sm, std::min(limit, gemv_tile_cols));
  const int64_t streamed = std::clamp<int64_t>(gpu.tuning.gemv.streamed_bytes / problem.weights_pitch(), 1, limit);
  return streamed > gemv_tile_cols ? streamed / gemv_tile_cols * gemv_tile_cols : streamed;
}

// Returns the warps that a block needs for the fused norm: one for each row, or enough to hold a single row together.
int64_t norm_warps(const GemvProblem& problem) {
  constexpr int64_t cols_per_warp = GemvArguments::block_norm_packs * 4 * warp_size;
  if (!problem.has_norm) return 0;
  return problem.rows == 1 ? ceil_div(problem.padded_k, cols_per_warp) : problem.block_rows();
}

// Returns the split-K factor, which is the number of warps that share one tile of output columns.
int64_t choose_k_splits(const Gpu& gpu, const GemvProblem& problem, int64_t tiles) {
  const bool is_one_long_row = problem.rows == 1 && problem.padded_k >= gpu.tuning.gemv.long_k;
  const int64_t chunks_per_warp = GemvArguments::chunk_batch * (is_one_long_row ? 2 : 1);
  const int64_t for_k = ceil_div(problem.padded_k / GemvArguments::k_chunk, chunks_per_warp);
  const int64_t for_norm = ceil_div(norm_warps(problem), tiles);
  return std::clamp(std::max(for_k, for_norm), min_splits, GemvArguments::max_warps / tiles);
}

struct GemvKernel {
  const char* name;
  int64_t registers;  // the kernel's limit for each thread
};

GemvKernel choose_gemv_kernel(const GemvProblem& problem) {
  if (!problem.has_norm) return {"gemv", GemvArguments::registers};
  if (problem.rows == 1) return {"norm_gemv_one_row", GemvArguments::one_row_registers};
  return {"norm_gemv", GemvArguments::norm_registers};
}

// Returns how many blocks can be resident on the whole GPU at once, as shared memory and registers allow.
int64_t resident_blocks(const Gpu& gpu, const GemvKernel& kernel, int64_t threads, int64_t shared_bytes) {
  const int64_t by_memory = gpu.tuning.shared_bytes / (shared_bytes + reserved_shared_bytes);
  const int64_t by_registers = registers_per_sm / (kernel.registers * threads);
  return gpu.multiprocessors * std::clamp<int64_t>(by_memory, 1, by_registers);
}

}  // namespace

bool gemv_fits(const Gpu& gpu, const GpuWeights& weights, int64_t rows, bool has_norm) {
  return max_block_cols(gpu, gemv_problem(weights, rows, has_norm)) >= 1;
}

void add_gemv(Plan& plan, const Linear& op) {
  const Gpu& gpu = plan.gpu;
  const GemvProblem problem = gemv_problem(on_gpu(*op.weights), op.x.rows, static_cast<bool>(op.norm));
  const GemvKernel kernel = choose_gemv_kernel(problem);
  const int64_t block_cols = choose_block_cols(gpu, problem);
  const int64_t tiles = ceil_div(block_cols, gemv_tile_cols);
  const int64_t splits = choose_k_splits(gpu, problem, tiles);
  const int64_t threads = tiles * splits * warp_size;
  const int64_t shared_bytes = gemv_shared_bytes(problem, block_cols);
  // The grid is no larger than what can be resident. Its blocks loop over any remaining columns.
  const int64_t col_groups =
      std::clamp<int64_t>(resident_blocks(gpu, kernel, threads, shared_bytes) / problem.row_groups(), 1,
                          ceil_div(problem.cols, block_cols));

  const WeightsView& weights = on_gpu(*op.weights).view;
  plan.read_before_wait(op.bias);
  plan.read_before_wait(op.to_cache.slot_mapping);
  plan.launch({"gemv", concat(kernel.name, problem.is_int8 ? "_int8" : "_f16")},
              {.grid = {problem.row_groups(), col_groups}, .block = {threads}, .shared_bytes = shared_bytes},
              GemvArguments{.gemm = {view_of(op.x), weights, epilogue_of(op)},
                            .norm = prefetched_norm(plan, op.norm),
                            .padded_k = narrow(problem.padded_k),
                            .k_chunks = narrow(ceil_div(weights.cols, GemvArguments::k_chunk)),
                            .row_bytes = narrow(problem.row_bytes),
                            .weights_pitch = narrow(problem.weights_pitch()),
                            .block_cols = narrow(block_cols),
                            .tiles = narrow(tiles),
                            .splits = narrow(splits)});
}

}  // namespace pinna::cuda
