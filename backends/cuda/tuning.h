// The thresholds, tile candidates and rates by which the host shapes its launches, for each kernel set. Constants that
// are compiled into the kernels are in kernels/arguments.h instead.
#pragma once

#include <cstdint>
#include <span>

#include "backends/cuda/images.h"
#include "backends/cuda/kernels/arguments.h"

namespace pinna::cuda {

// The sustained rates from which the scheduler estimates how long a program runs.
struct RateTuning {
  double flops_per_sm_cycle = 0;  // the rate of one SM in large tensor-core GEMMs
  double exact_slowdown = 0;      // how many times slower the f32 GEMM is
  double memory_efficiency = 0.85;
  // This bandwidth is assumed for a GPU that does not report its memory clock.
  double min_bytes_per_second = 50e9;
  double op_seconds = 2e-6;  // the fixed cost of each op
  double exact_op_seconds = 20e-6;
};

struct GemvTuning {
  // A Linear with more rows than this runs as a GEMM.
  int64_t max_rows = 16;
  // If the weights do not all fit in shared memory at once, each block loads about this many bytes of them at a time.
  int64_t streamed_bytes = 48 << 10;
  // For a single row with at least this K, each warp takes twice as many K chunks. Blocks then have fewer warps, so
  // more blocks fit on an SM and can prefetch their weights.
  int64_t long_k = 1024;
};

struct MmaGemmTuning {
  // This must be the tile for which the set's gemm_mma.cu was compiled.
  MmaTile large_tile{};
  // Whether the set has the kernel for `narrow_mma_tile`.
  bool has_narrow_tile = false;
  // The small tile is used if the large one would give fewer blocks than this percentage of the SM count.
  int64_t min_large_tile_fill_percent = 75;
};

// One kernel of gemm_hopper.cu.
struct HopperGemmKernel {
  Element output;
  int cols;
  const char* name_suffix;
};

struct HopperGemmTuning {
  // The candidates are compared by a cost model with the four figures below, which are all for one SM.
  std::span<const HopperGemmKernel> kernels{};
  int64_t multiplies_per_cycle = 2048;
  int64_t loaded_bytes_per_cycle = 56;
  int64_t epilogue_fixed_cycles = 500;
  int64_t epilogue_outputs_per_cycle = 16;
  // A cluster that is two blocks wide starts more slowly, which pays off only from this K on, in f16 values or int8
  // pairs.
  int64_t wide_cluster_min_k = 2560;
  // Clusters of four blocks cannot use the last few SMs, so wide clusters need this many SMs for every 100 tiles.
  int64_t wide_cluster_sms_per_100_tiles = 110;
  // From this many rows of tiles on, an odd number gets an empty row more, so that pairs of blocks can share weights.
  int64_t min_padded_row_tiles = 32;
  // With up to this many rows, all blocks read a weight at about the same time. L2 then gains more from keeping the
  // activations and the norms' parameters.
  int64_t max_streamed_weights_rows = 512;
};

struct SplitKvTuning {
  // Merging partial results across blocks costs about one more KV chunk for each warp. A head is therefore split among
  // blocks only if a single block's warps would each have more chunks than this.
  int64_t max_unsplit_chunks_per_warp = 2;
  // The number of splits is chosen so that the grid has at most about this many blocks for each SM.
  int64_t blocks_per_sm = 2;
};

struct RowOpTuning {
  // Teams that share a block fill it up to this many threads.
  int64_t block_threads = 128;
  // RowMax and LogSumExp have no second pass that needs the row in the cache. Their teams stay this small, so that
  // several blocks share an SM and hide one another's memory latency.
  int64_t max_reduction_team = 256;
  // The norm before a GEMM takes this many rows in a block, with one warp for each.
  int64_t input_norm_rows = 4;
};

struct Tuning {
  const char* name = nullptr;  // the kernel set's name in DeviceInfo::kernel_sets
  // This is the shared memory for a block on the smallest GPU of the set, so that a larger GPU runs the same launches.
  int shared_bytes = 0;
  RateTuning rates{};
  int64_t min_split_k = 1024;  // see SplitKSupport
  GemvTuning gemv{};
  MmaGemmTuning mma_gemm{};        // for the turing and mma sets
  HopperGemmTuning hopper_gemm{};  // for the hopper set
  SplitKvTuning split_kv{};
  RowOpTuning row_ops{};
};

// `set` must not be KernelSet::shared.
const Tuning& tuning_for(KernelSet set);

}  // namespace pinna::cuda
