#include "backends/vulkan/linear_tiling.h"

#include <algorithm>

#include "backends/vulkan/storage.h"
#include "core/integers.h"

namespace pinna::vulkan {
namespace {

constexpr int64_t float_bytes = 4;
constexpr int64_t half_bytes = 2;

int64_t tile_count(const LinearTiling& tiling, int64_t rows, int64_t columns) {
  return ceil_div(rows, tiling.rows) * ceil_div(columns, tiling.columns);
}

std::optional<LinearTiling> few_rows_tiling(const Recorder& recorder, const WeightsShape& weights, int64_t rows) {
  constexpr int64_t most_octets_of_x = 10;  // in a thread's registers
  constexpr int64_t quad = 4;
  const Limits& limits = recorder.limits;
  const int64_t octets = ceil_div(weights.cols, 8);
  const int64_t passes = ceil_div(octets, std::min<int64_t>(limits.threads, 384));
  if (passes > most_octets_of_x) return {};
  const int64_t threads = round_up(ceil_div(octets, passes), std::max<int64_t>(limits.subgroup, 32));
  // Each subgroup has its own sums in shared memory: one for each result, and two for a row's norm.
  const int64_t most_sums = limits.shared_bytes / (threads / limits.subgroup * float_bytes) - 1;
  const int64_t most_rows =
      std::min({int64_t{limits.short_kernels ? 2 : max_beams}, most_octets_of_x / passes, most_sums / (quad + 2)});
  if (most_rows < 1) return {};
  LinearTiling tiling{.variant = LinearVariant::few_rows,
                      .rows = ceil_div(rows, ceil_div(rows, most_rows)),
                      .columns = quad,
                      .depth = passes * threads * 8,
                      .threads = threads};
  // Once the device is full, wider tiles spare it loading and normalising the same rows again and again.
  const int64_t threads_a_core = tiling.rows == 1 ? 1024 : 640;  // as its registers allow
  const int64_t groups_a_core = threads_a_core / threads;
  const int64_t most_quads = std::min(threads / tiling.rows, (most_sums / tiling.rows - 2) / quad);
  tiling.columns *=
      std::min(ceil_div(tile_count(tiling, rows, weights.rows), groups_a_core * recorder.cores), most_quads);
  return tiling;
}

// A tile of two by two parts, each of which is `down` by `across` matrices.
std::optional<LinearTiling> matrix_tiling_of(const Limits& limits, int64_t down, int64_t across) {
  const MatrixShape& matrix = *limits.matrices;
  const LinearTiling tiling{.variant = LinearVariant::matrices,
                            .rows = 2 * down * matrix.rows,
                            .columns = 2 * across * matrix.columns,
                            .depth = limits.short_kernels ? 2 * matrix.depth : depth_multiple,
                            .part_rows = down * matrix.rows,
                            .part_columns = across * matrix.columns,
                            .threads = 4 * limits.subgroup};
  const int64_t rows_a_fetch = tiling.threads / (tiling.depth / 8);
  const int64_t strip_quads = matrix.rows * tiling.part_columns / 4;
  const bool even =
      tiling.rows % rows_a_fetch == 0 && tiling.columns % rows_a_fetch == 0 && strip_quads % limits.subgroup == 0;
  const int64_t shared_bytes = (tiling.rows + tiling.columns) * (tiling.depth + 8) * half_bytes;
  if (!even || tiling.threads > limits.threads || shared_bytes > limits.shared_bytes) return {};
  return tiling;
}

// Large tiles read half as much as small ones, which pays once they give most of the cores one. A core holds two, and
// narrower ones may fill the last such wave better.
std::optional<LinearTiling> matrix_tiling(const Recorder& recorder, int64_t rows, int64_t columns) {
  const auto large = matrix_tiling_of(recorder.limits, 4, 4);
  const auto narrow = matrix_tiling_of(recorder.limits, 4, 3);
  const auto small = matrix_tiling_of(recorder.limits, 2, 2);
  if (!large || recorder.limits.short_kernels) return small;
  const int64_t tiles = tile_count(*large, rows, columns);
  if (small && (rows <= small->rows || 4 * tiles < 3 * recorder.cores)) return small;
  const auto waves = [&](const LinearTiling& tiling) {
    return ceil_div(tile_count(tiling, rows, columns), 2 * recorder.cores);
  };
  return narrow && tiles > recorder.cores && waves(*narrow) == waves(*large) ? narrow : large;
}

// Both are within the minimum limits. A core needs several workgroups to hide the latency of shared memory.
LinearTiling plain_tiling(const Recorder& recorder, int64_t rows, int64_t columns) {
  constexpr LinearTiling large{
      .rows = 128, .columns = 64, .depth = 16, .part_rows = 8, .part_columns = 8, .threads = 128};
  constexpr LinearTiling small{
      .rows = 64, .columns = 64, .depth = 16, .part_rows = 8, .part_columns = 4, .threads = 128};
  const bool fills = rows > small.rows && tile_count(large, rows, columns) >= 3 * recorder.cores;
  return fills && !recorder.limits.short_kernels ? large : small;
}

}  // namespace

LinearTiling choose_tiling(const Recorder& recorder, const WeightsShape& weights, int64_t rows) {
  const bool exact = weights.precision == Precision::exact;
  const bool matrices = recorder.limits.matrices && !exact;
  const int64_t few_rows = matrices ? 24 : 64;
  std::optional<LinearTiling> tiling;
  if (exact ? weights.use == WeightUse::few_rows : rows <= few_rows) tiling = few_rows_tiling(recorder, weights, rows);
  if (!tiling && matrices) tiling = matrix_tiling(recorder, rows, weights.rows);
  return tiling ? *tiling : plain_tiling(recorder, rows, weights.rows);
}

}  // namespace pinna::vulkan
