#include "backends/cuda/gemm_hopper.h"

#include <algorithm>
#include <limits>

#include "backends/cuda/gemm.h"
#include "backends/cuda/kernels/shared_memory.h"
#include "backends/cuda/tensor_map.h"
#include "core/error.h"
#include "core/integers.h"

namespace pinna::cuda {
namespace {

// A block's output tile, and how many such tiles cover the output.
struct HopperTiling {
  HopperGemmKernel kernel{};
  int warpgroups = 0;
  int64_t row_tiles = 0;
  int64_t col_tiles = 0;

  int rows() const { return warpgroups * warpgroup_rows; }
  int cols() const { return kernel.cols; }
  int64_t count() const { return row_tiles * col_tiles; }
  int consumer_warps() const { return warpgroups * warpgroup_warps; }
  int stage_bytes() const { return gemm_stage_bytes(rows(), cols()); }
  int output_row_bytes() const {
    return narrow(cols() * size_of(kernel.output == Element::f32 ? DType::f32 : DType::f16));
  }

  int shared_bytes(int stages) const {
    return HopperGemmMemory::total_bytes(stages, stage_bytes(), consumer_warps(), staged_row_bytes(output_row_bytes()));
  }
};

// A cluster's height and width in blocks.
struct ClusterShape {
  int rows = 1;
  int cols = 1;

  int size() const { return rows * cols; }
};

// The tiles run in waves of one for each SM. A K tile takes as long as the slower of its multiplies and its loads.
int64_t estimated_cycles(const Gpu& gpu, const GemmArguments& gemm, const HopperTiling& tiling) {
  const HopperGemmTuning& tuning = gpu.tuning.hopper_gemm;
  const int64_t outputs = tiling.rows() * tiling.cols();
  const int64_t k_tile_cycles =
      std::max(outputs * tile_k / tuning.multiplies_per_cycle, tiling.stage_bytes() / tuning.loaded_bytes_per_cycle);
  const int64_t epilogue_cycles = tuning.epilogue_fixed_cycles + outputs / tuning.epilogue_outputs_per_cycle;
  const int64_t waves = ceil_div(tiling.count(), gpu.multiprocessors);
  return waves * (gemm.split.k_tiles * k_tile_cycles + epilogue_cycles);
}

bool adds_in_place(const Epilogue& epilogue) {
  return epilogue.residual.data == epilogue.out.data && epilogue.residual.stride == epilogue.out.stride;
}

int64_t count_row_tiles(const Gpu& gpu, int64_t rows, int warpgroups) {
  const int64_t tiles = ceil_div(rows, warpgroups * warpgroup_rows);
  return tiles < gpu.tuning.hopper_gemm.min_padded_row_tiles ? tiles : round_up(tiles, 2);
}

HopperTiling choose_tiling(const Gpu& gpu, const GemmArguments& gemm) {
  HopperTiling best;
  int64_t best_cycles = std::numeric_limits<int64_t>::max();
  for (const HopperGemmKernel& kernel : gpu.tuning.hopper_gemm.kernels) {
    if (kernel.output != gemm.epilogue.out.type) continue;
    if (is_split(gemm) && gemm.split.cols.value % kernel.cols != 0) continue;
    for (int warpgroups = 1; warpgroups <= HopperGemmArguments::max_warpgroups; ++warpgroups) {
      const HopperTiling tiling{.kernel = kernel,
                                .warpgroups = warpgroups,
                                .row_tiles = count_row_tiles(gpu, gemm.epilogue.rows, warpgroups),
                                .col_tiles = ceil_div(gemm.epilogue.cols, kernel.cols)};
      if (is_stored_in_halves(tiling.output_row_bytes()) && !adds_in_place(gemm.epilogue)) continue;
      if (const int64_t cycles = estimated_cycles(gpu, gemm, tiling); cycles < best_cycles) {
        best = tiling;
        best_cycles = cycles;
      }
    }
  }
  return best;
}

// A cluster must divide the grid of tiles evenly, and lie within one split of K. Without any cluster, L2's bandwidth
// bounds a large GEMM.
ClusterShape choose_cluster(const Gpu& gpu, const GemmArguments& gemm, const HopperTiling& tiling) {
  const HopperGemmTuning& tuning = gpu.tuning.hopper_gemm;
  const bool wide_pays = gemm.split.k_tiles * tile_k >= tuning.wide_cluster_min_k &&
                         tiling.count() * tuning.wide_cluster_sms_per_100_tiles <= 100 * gpu.multiprocessors;
  const bool is_high = tiling.row_tiles % 2 == 0;
  const bool wants_wide = wide_pays || (!is_high && tiling.count() > gpu.multiprocessors);
  return {.rows = is_high ? 2 : 1, .cols = wants_wide && tiling.col_tiles % 2 == 0 && !is_split(gemm) ? 2 : 1};
}

// The pipeline gets as many stages as fit beside the output tiles.
int choose_stages(const Gpu& gpu, const HopperTiling& tiling) {
  const int fitting = (gpu.tuning.shared_bytes - tiling.shared_bytes(0)) / tiling.stage_bytes();
  return std::min(HopperGemmArguments::max_stages, fitting);
}

}  // namespace

void add_hopper_gemm(Plan& plan, const GemmArguments& gemm, bool weights_are_constant) {
  const Gpu& gpu = plan.gpu;
  const Epilogue& epilogue = gemm.epilogue;
  const HopperTiling tiling = choose_tiling(gpu, gemm);
  const ClusterShape cluster = choose_cluster(gpu, gemm, tiling);
  const int stages = choose_stages(gpu, tiling);

  // The blocks that share an operand's tile each load an equal part of its rows.
  const auto map_operand = [&](const View& view, int64_t rows, int64_t box_rows) {
    return make_tensor_map(gpu, view, {.rows = rows, .cols = gemm.weights.values.stride}, {.rows = box_rows});
  };
  const auto map_output = [&](const View& view) {
    if (view.data == nullptr) return TensorMap{};
    return make_tensor_map(
        gpu, view, {.rows = epilogue.rows, .cols = epilogue.out_cols},
        {.rows = mma_m, .row_bytes = output_box_row_bytes(staged_row_bytes(tiling.output_row_bytes()))});
  };
  const HopperGemmArguments arguments{
      .x = map_operand(gemm.x, epilogue.rows, tiling.rows() / cluster.cols),
      .weights = map_operand(gemm.weights.values, gemm.weights.rows, tiling.cols() / cluster.rows),
      .residual = map_output(epilogue.residual),
      .out = map_output(epilogue.out),
      .epilogue = epilogue,
      .split = gemm.split,
      .stages = stages,
      .cluster_rows = cluster.rows,
      .cluster_cols = cluster.cols,
      .row_tiles = narrow(tiling.row_tiles / cluster.rows),
      .col_tiles = narrow(tiling.col_tiles / cluster.cols),
      .weights_are_constant = weights_are_constant,
      .streams_weights = epilogue.rows <= gpu.tuning.hopper_gemm.max_streamed_weights_rows};
  // The kernel is persistent, so the grid has at most one block for each SM, in whole clusters.
  const int blocks = std::min(narrow(tiling.count()), gpu.multiprocessors / cluster.size() * cluster.size());
  plan.launch({"gemm_hopper", concat("gemm_hopper_", operand_name(gemm), "_to_", tiling.kernel.name_suffix)},
              {.grid = {blocks},
               .block = {(tiling.consumer_warps() + HopperGemmArguments::producer_warps) * warp_size},
               .shared_bytes = tiling.shared_bytes(stages),
               .cluster = cluster.size()},
              arguments);
}

}  // namespace pinna::cuda
