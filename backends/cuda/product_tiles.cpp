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
constexpr int64_t streamed_bytes = 48 << 10;  // of weights in a block, where it takes several groups in turn
constexpr int64_t max_tiles = 3;
constexpr int64_t max_block_cols = max_tiles * FewRowsArguments::tile_cols;

// Shared memory beside the weights.
int64_t few_rows_overhead(int64_t rows, int64_t depth, bool has_norm) {
  const int64_t sums =
      (FewRowsArguments::max_warps + max_tiles) * rows * FewRowsArguments::tile_cols * size_of(DType::f32);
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

int64_t estimated_cycles(const Gpu& gpu, const LinearArguments& linear, HopperTile tile) {
  constexpr int64_t multiplies_per_cycle = 2048;
  constexpr int64_t bytes_per_cycle = 56;  // into one multiprocessor
  const int64_t tiles = ceil_div(linear.epilogue.rows, tile.rows()) * ceil_div(linear.epilogue.cols, tile.cols);
  const int64_t step = std::max(tile.rows() * tile.cols * depth_step / multiplies_per_cycle,
                                (tile.rows() + tile.cols) * step_bytes / bytes_per_cycle);
  const int64_t epilogue = 500 + tile.rows() * tile.cols / 16;
  return ceil_div(tiles, gpu.multiprocessors) * (linear.weights.values.stride / depth_step * step + epilogue);
}

HopperTile best_hopper_tile(const Gpu& gpu, const LinearArguments& linear) {
  const bool floats = linear.epilogue.out.type == Element::f32;
  HopperTile best;
  int64_t least = std::numeric_limits<int64_t>::max();
  for (const int64_t cols : floats ? std::vector<int64_t>{48, 80, 128} : std::vector<int64_t>{64, 144, 176, 192, 240}) {
    for (const int64_t warpgroups : {1, 2}) {
      const int64_t cycles = estimated_cycles(gpu, linear, {warpgroups, cols});
      if (cycles < least) std::tie(least, best) = std::pair(cycles, HopperTile{warpgroups, cols});
    }
  }
  return best;
}

void add_hopper_product(Plan& plan, const LinearArguments& linear, bool settled) {
  using Arguments = HopperLinearArguments;
  constexpr int64_t barrier_bytes = 256;
  constexpr int64_t long_depth = 3072;
  const Gpu& gpu = plan.gpu;
  const Epilogue& epilogue = linear.epilogue;
  const HopperTile tile = best_hopper_tile(gpu, linear);
  const bool floats = epilogue.out.type == Element::f32;
  const int64_t depth = linear.weights.values.stride;
  const int64_t row_tiles = ceil_div(epilogue.rows, tile.rows());
  const int64_t col_tiles = ceil_div(epilogue.cols, tile.cols);
  const int64_t cluster_rows = row_tiles % 2 == 0 ? 2 : 1;
  // Clusters of four cannot use the last few multiprocessors, and repay their slower start only in a long product.
  const bool wide = depth >= long_depth && 11 * row_tiles * col_tiles <= 10 * gpu.multiprocessors;
  const int64_t cluster_cols = wide && col_tiles % 2 == 0 ? 2 : 1;
  const int64_t cluster = cluster_rows * cluster_cols;
  const int64_t result_row_bytes = tile.cols * size_of(floats ? DType::f32 : DType::f16);
  const int64_t other_bytes = tile.rows() * result_row_bytes + barrier_bytes;
  const int64_t stage_bytes = (tile.rows() + tile.cols) * step_bytes;
  const int64_t stages = std::min<int64_t>(Arguments::max_stages, (gpu.shared_bytes - other_bytes) / stage_bytes);
  const auto map_results = [&](const View& view) {
    const TileSize piece{16, result_row_bytes % step_bytes == 0 ? step_bytes : result_row_bytes};
    return view.data != nullptr ? map_tiles(gpu, view, 1, epilogue.rows, epilogue.out_cols, piece) : TensorMap{};
  };
  const Arguments arguments{
      .x = map_tiles(gpu, linear.x, 1, epilogue.rows, depth, {tile.rows() / cluster_cols}),
      .weights = map_tiles(gpu, linear.weights.values, 1, linear.weights.rows, depth, {tile.cols / cluster_rows}),
      .residual = map_results(epilogue.residual),
      .out = map_results(epilogue.out),
      .epilogue = epilogue,
      .steps = narrow(depth / depth_step),
      .stages = narrow(stages),
      .cluster_rows = narrow(cluster_rows),
      .cluster_cols = narrow(cluster_cols),
      .row_tiles = narrow(row_tiles / cluster_rows),
      .col_tiles = narrow(col_tiles / cluster_cols),
      .settled = settled};
  const int64_t blocks = std::min<int64_t>(narrow(row_tiles * col_tiles), gpu.multiprocessors / cluster * cluster);
  plan.launch({"linear_hopper", concat("linear_hopper_", floats ? "f32_" : "f16_", tile.cols)},
              {{blocks},
               {tile.warpgroups * warpgroup_size + Arguments::producer_warps * warp_size},
               stages * stage_bytes + other_bytes,
               cluster},
              arguments);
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
  MmaTile tile = plan.gpu.set == KernelSet::turing ? MmaTile{128, 128, 256, 2} : MmaTile{128, 128, 128, 3};
  if (const Extent grid = grid_of(tile); 4 * grid.x * grid.y < 3 * plan.gpu.multiprocessors) tile = {64, 64, 128, 4};
  plan.launch({"linear_mma", concat("linear_mma_", tile.rows, "x", tile.cols)},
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
  const bool quantised = linear.weights.values.type == Element::int8;
  const int64_t row_bytes = linear.weights.values.stride * (quantised ? 1 : half_bytes);
  // Lanes read half as many bytes of a quantised row, so half the padding puts its neighbours in other banks.
  const int64_t pitch = round_up(row_bytes, Arguments::row_padding) + Arguments::row_padding / (quantised ? 2 : 1);
  const bool has_norm = norm.weight.data != nullptr;
  const int64_t overhead = few_rows_overhead(rows, depth, has_norm);
  const int64_t most_cols = std::min(max_block_cols, (gpu.shared_bytes - overhead) / pitch);
  if (most_cols < 1) return false;

  // One block on each multiprocessor if that holds all the weights. Otherwise several, which take turns to wait for
  // theirs.
  int64_t block_cols =
      std::max(ceil_div(cols * row_groups, gpu.multiprocessors), std::min(most_cols, int64_t{Arguments::tile_cols}));
  const bool streams = block_cols > most_cols;
  if (streams) block_cols = std::clamp<int64_t>(streamed_bytes / pitch, 1, most_cols);
  if (streams && block_cols > Arguments::tile_cols) block_cols -= block_cols % Arguments::tile_cols;
  const int64_t tiles = ceil_div(block_cols, Arguments::tile_cols);
  // Long rows of one x take smaller blocks, more of which can wait for their turn.
  const int64_t chunks_a_warp = Arguments::chunk_batch * (linear.epilogue.rows == 1 && depth >= 1024 ? 2 : 1);
  const int64_t norm_warps = rows == 1 ? ceil_div(depth, Arguments::block_norm_packs * 4 * warp_size) : rows;
  const int64_t wanted_splits =
      std::max(ceil_div(depth / Arguments::chunk, chunks_a_warp), has_norm ? ceil_div(norm_warps, tiles) : 0);
  const bool one_row = has_norm && rows == 1;
  const int64_t registers = one_row    ? Arguments::one_row_registers
                            : has_norm ? Arguments::norm_registers
                                       : Arguments::registers;
  const int64_t splits = std::clamp(wanted_splits, min_splits, Arguments::max_warps / tiles);
  const int64_t shared_bytes = block_cols * pitch + overhead;
  const int64_t resident =
      std::clamp<int64_t>(gpu.shared_bytes / (shared_bytes + 1024), 1, 2048 / registers / (tiles * splits));
  const int64_t col_groups =
      std::min(ceil_div(cols, block_cols), std::max<int64_t>(1, gpu.multiprocessors * resident / row_groups));

  const char* kernel = one_row ? "norm_linear_one_row" : has_norm ? "norm_linear_few_rows" : "linear_few_rows";
  plan.launch({"linear_few_rows", concat(kernel, quantised ? "_int8" : "_f16")},
              {{row_groups, col_groups}, {tiles * splits * warp_size}, shared_bytes},
              Arguments{.linear = linear,
                        .norm = norm,
                        .depth = narrow(depth),
                        .chunks = narrow(ceil_div(linear.weights.cols, Arguments::chunk)),
                        .row_bytes = narrow(row_bytes),
                        .pitch = narrow(pitch),
                        .block_cols = narrow(block_cols),
                        .tiles = narrow(tiles),
                        .splits = narrow(splits)});
  return true;
}

void add_tiled_product(Plan& plan, const LinearArguments& linear, bool settled) {
  plan.gpu.set == KernelSet::hopper ? add_hopper_product(plan, linear, settled) : add_mma_product(plan, linear);
}

}  // namespace pinna::cuda
