#include "backends/cuda/product_tiles.h"

#include <algorithm>
#include <limits>

#include "core/error.h"
#include "core/integers.h"

namespace pinna::cuda {
namespace {

constexpr int64_t half_bytes = 2;
constexpr int64_t step_bytes = depth_step * half_bytes;  // of one row

// ---- linear_few_rows.cu

constexpr int64_t min_splits = 4;
constexpr int64_t max_tiles = 3;
constexpr int64_t max_block_cols = max_tiles * FewRowsArguments::tile_cols;

// Shared memory beside the weights.
int64_t few_rows_overhead(int64_t rows, int64_t depth, bool has_norm) {
  const int64_t sums = (FewRowsArguments::max_warps + max_tiles) * rows * FewRowsArguments::tile_cols * size_of(DType::f32);
  if (!has_norm) return sums;
  const int64_t parameters = rows > 1 ? 2 * depth * size_of(DType::f32) : 0;
  return rows * (depth * half_bytes + FewRowsArguments::row_padding) + std::max(sums, parameters);
}

// ---- linear_hopper.cu

struct HopperTile {
  int64_t warpgroups = 0;
  int64_t cols = 0;

  int64_t rows() const { return warpgroups * warpgroup_rows; }
};

double estimated_cycles(const Gpu& gpu, const LinearArguments& linear, HopperTile tile) {
  constexpr int64_t multiplies_per_cycle = 2048;
  constexpr int64_t bytes_per_cycle = 56;
  const int64_t tiles = ceil_div(linear.epilogue.rows, tile.rows()) * ceil_div(linear.epilogue.cols, tile.cols);
  const int64_t step = std::max(tile.rows() * tile.cols * depth_step / multiplies_per_cycle,
                                (tile.rows() + tile.cols) * step_bytes / bytes_per_cycle);
  const int64_t epilogue = 500 + tile.rows() * tile.cols / 16;
  return static_cast<double>(ceil_div(tiles, gpu.multiprocessors) *
                             (linear.weights.values.stride / depth_step * step + epilogue));
}

HopperTile best_hopper_tile(const Gpu& gpu, const LinearArguments& linear) {
  const bool floats = linear.epilogue.out.type == Element::f32;
  HopperTile best;
  double least = std::numeric_limits<double>::infinity();
  for (const int64_t cols :
       floats ? std::vector<int64_t>{48, 80, 128} : std::vector<int64_t>{64, 144, 160, 176, 192, 240}) {
    for (const int64_t warpgroups : {1, 2}) {
      const double cycles = estimated_cycles(gpu, linear, {warpgroups, cols});
      if (cycles < least) std::tie(least, best) = std::pair(cycles, HopperTile{warpgroups, cols});
    }
  }
  return {knob("K_WG", best.warpgroups), knob(floats ? "K_COLS32" : "K_COLS16", best.cols)};
}

void add_hopper_product(Plan& plan, const LinearArguments& linear) {
  constexpr int64_t barrier_bytes = 1024;
  const Gpu& gpu = plan.gpu;
  const Epilogue& epilogue = linear.epilogue;
  const HopperTile tile = best_hopper_tile(gpu, linear);
  const bool floats = epilogue.out.type == Element::f32;
  const int64_t depth = linear.weights.values.stride;
  const int64_t row_tiles = ceil_div(epilogue.rows, tile.rows());
  const int64_t cluster = row_tiles % 2 == 0 ? knob("K_CLUSTER", 2) : 1;
  const int64_t warps = tile.rows() / 16;
  const int64_t other_bytes = barrier_bytes + warps * tile.cols * size_of(DType::f32) +
                              tile.rows() * (tile.cols + HopperLinearArguments::row_padding) * size_of(floats ? DType::f32 : DType::f16);
  const int64_t stage_bytes = (tile.rows() + tile.cols) * step_bytes;
  const int64_t stages = std::min<int64_t>(knob("K_STAGES", HopperLinearArguments::max_stages),
                                           (gpu.shared_bytes - other_bytes) / stage_bytes);
  const HopperLinearArguments arguments{
      .x = map_tiles(gpu, linear.x, 1, epilogue.rows, depth, tile.rows()),
      .weights = map_tiles(gpu, linear.weights.values, 1, linear.weights.rows, depth, tile.cols / cluster),
      .epilogue = epilogue,
      .steps = narrow(depth / depth_step),
      .stages = narrow(stages),
      .cluster = narrow(cluster),
      .row_tiles = narrow(row_tiles / cluster),
      .col_tiles = narrow(ceil_div(epilogue.cols, tile.cols))};
  const int64_t blocks =
      std::min<int64_t>(narrow(row_tiles * arguments.col_tiles), gpu.multiprocessors / cluster * cluster);
  plan.prefetch(linear.weights, knob("K_EPF", 0));
  plan.launch({"linear_hopper", concat("linear_hopper_", floats ? "f32_" : "f16_", tile.cols)},
              {{blocks}, {(warps + 1) * warp_size}, stages * stage_bytes + other_bytes, cluster}, arguments);
}

// ---- linear_mma.cu

struct MmaTile {
  int64_t rows;
  int64_t cols;
  int64_t threads;
  int64_t stages;
};

void add_mma_product(Plan& plan, const LinearArguments& linear) {
  const auto grid_of = [&](const MmaTile& tile) {
    return Extent{ceil_div(linear.epilogue.rows, tile.rows), ceil_div(linear.epilogue.cols, tile.cols)};
  };
  const bool turing = plan.gpu.set == KernelSet::turing;
  MmaTile tile{128, 128, 256, turing ? 2 : 3};
  if (const Extent grid = grid_of(tile); 2 * grid.x * grid.y < plan.gpu.multiprocessors) tile = {64, 64, 128, 4};
  const int64_t variant = turing ? 0 : knob("K_MMA", 0);
  if (variant == 1) tile = {128, 128, 128, 3};
  
  if (variant == 3) tile = {64, 64, 128, 4};
  plan.launch({"linear_mma", concat("linear_mma_", tile.rows, "x", tile.cols, variant == 1 ? "w" : "")},
              {grid_of(tile), {tile.threads}, tile.stages * (tile.rows + tile.cols) * step_bytes}, linear);
}

}  // namespace

bool add_few_rows_product(Plan& plan, const LinearArguments& linear, const NormView& norm) {
  using Arguments = FewRowsArguments;
  const Gpu& gpu = plan.gpu;
  const int64_t cols = linear.epilogue.cols;
  const int64_t rows = std::min(linear.epilogue.rows, Arguments::rows_per_block);
  const int64_t row_groups = ceil_div(linear.epilogue.rows, Arguments::rows_per_block);
  const int64_t depth = round_up(linear.weights.cols, depth_step);
  const int64_t pitch = depth * half_bytes + Arguments::row_padding;
  const bool has_norm = norm.weight.data != nullptr;
  const int64_t overhead = few_rows_overhead(rows, depth, has_norm);
  const int64_t most_cols = std::min(max_block_cols, (gpu.shared_bytes - overhead) / pitch);
  if (most_cols < 1) return false;

  // One block on each multiprocessor if that holds all the weights. Otherwise several, which take turns to wait for
  // theirs.
  int64_t block_cols =
      std::max(ceil_div(cols * row_groups, gpu.multiprocessors), std::min(most_cols, knob("K_MINCOLS", 16)));
  const bool streams = block_cols > most_cols;
  if (streams) block_cols = std::clamp<int64_t>(knob("K_STREAM", 48) * 1024 / pitch, 1, most_cols);
  if (streams && block_cols > Arguments::tile_cols) block_cols -= block_cols % Arguments::tile_cols;
  const int64_t tiles = ceil_div(block_cols, Arguments::tile_cols);
  const int64_t norm_warps = rows == 1 ? ceil_div(depth, Arguments::block_norm_packs * 4 * warp_size) : rows;
  const int64_t wanted_splits = std::max(ceil_div(depth / Arguments::chunk, knob(has_norm ? "K_NCHUNKS" : "K_CHUNKS", 5)), has_norm ? ceil_div(norm_warps, tiles) : 0);
  const bool one_row = has_norm && rows == 1;
  const int64_t registers = one_row ? Arguments::one_row_registers : has_norm ? Arguments::norm_registers : Arguments::registers;
const int64_t splits = std::clamp(wanted_splits, min_splits, Arguments::max_warps / tiles);
  const int64_t shared_bytes = block_cols * pitch + overhead;
  const int64_t resident =
      std::clamp<int64_t>(gpu.shared_bytes / (shared_bytes + 1024), 1, 2048 / registers / (tiles * splits));
  const int64_t col_groups =
      std::min(ceil_div(cols, block_cols), std::max<int64_t>(1, gpu.multiprocessors * resident / row_groups));

  plan.prefetch(linear.weights, knob("K_PF", 0));
  plan.launch({"linear_few_rows", one_row ? "norm_linear_one_row" : has_norm ? "norm_linear_few_rows" : "linear_few_rows"},
              {{row_groups, col_groups}, {tiles * splits * warp_size}, shared_bytes},
              Arguments{.linear = linear,
                        .norm = norm,
                        .depth = narrow(depth),
                        .block_cols = narrow(block_cols),
                        .tiles = narrow(tiles),
                        .splits = narrow(splits)});
  return true;
}

void add_tiled_product(Plan& plan, const LinearArguments& linear) {
  plan.gpu.set == KernelSet::hopper ? add_hopper_product(plan, linear) : add_mma_product(plan, linear);
}

}  // namespace pinna::cuda
