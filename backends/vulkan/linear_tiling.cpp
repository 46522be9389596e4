#include "backends/vulkan/linear_tiling.h"

#include <algorithm>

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
  constexpr int64_t most_parts = 32;
  const Limits& limits = recorder.limits;
  const int64_t octets = ceil_div(weights.cols, 8);
  const int64_t passes = ceil_div(octets, std::min<int64_t>(limits.threads, 384));
  if (passes > most_octets_of_x) return {};
  const int64_t threads = round_up(ceil_div(octets, passes), std::max<int64_t>(limits.subgroup, 32));
  const int64_t part_columns = passes == 1 && weights.rows >= 16 * recorder.cores ? 8 : 4;
  const int64_t row_bytes = threads / limits.subgroup * (part_columns + 2) * float_bytes;
  const int64_t most_rows =
      std::min({int64_t{max_beams}, most_octets_of_x / passes, limits.shared_bytes / row_bytes - 1});
  LinearTiling tiling{.variant = LinearVariant::few_rows,
                      .rows = ceil_div(rows, ceil_div(rows, most_rows)),
                      .columns = part_columns,
                      .depth = passes * threads * 8,
                      .part_columns = part_columns,
                      .threads = threads};
  // Once the device is full, wider tiles spare it loading and normalising the same rows again and again.
  const int64_t groups_a_core = tiling.rows == 1 || passes > 1 ? 8 : 2;
  tiling.columns *=
      std::min(ceil_div(tile_count(tiling, rows, weights.rows), groups_a_core * recorder.cores), most_parts);
  return tiling;
}

// The first that gives most of the cores a tile, else the last. `fits` says which the device can run.
template <class Fits>
std::optional<LinearTiling> largest_to_fill(const Recorder& recorder, std::initializer_list<LinearTiling> tilings,
                                            int64_t rows, int64_t columns, const Fits& fits) {
  std::optional<LinearTiling> chosen;
  for (const LinearTiling& tiling : tilings) {
    if (tiling.threads > recorder.limits.threads || !fits(tiling)) continue;
    chosen = tiling;
    if (rows > tiling.rows / 2 && 4 * tile_count(tiling, rows, columns) >= 3 * recorder.cores) break;
  }
  return chosen;
}

std::optional<LinearTiling> matrix_tiling(const Recorder& recorder, int64_t rows, int64_t columns) {
  const MatrixShape& matrix = *recorder.limits.matrices;
  // Sizes are in matrices, and a subgroup's part is `down` by `across` of them.
  const auto tiling = [&](int64_t down, int64_t across, int64_t depth, int64_t stages) {
    return LinearTiling{.variant = LinearVariant::matrices,
                        .rows = 2 * down * matrix.rows,
                        .columns = 2 * across * matrix.columns,
                        .depth = depth,
                        .part_rows = down * matrix.rows,
                        .part_columns = across * matrix.columns,
                        .threads = 4 * recorder.limits.subgroup,
                        .stages = stages};
  };
  return largest_to_fill(recorder, {tiling(4, 4, 64, 1), tiling(2, 4, 64, 1), tiling(2, 2, 64, 1)}, rows, columns,
                         [&](const LinearTiling& it) {
                           const int64_t rows_a_fetch = it.threads / (it.depth / 8);
                           return it.rows % rows_a_fetch == 0 && it.columns % rows_a_fetch == 0 &&
                                  it.stages * (it.rows + it.columns) * (it.depth + 8) * half_bytes <=
                                      recorder.limits.shared_bytes;
                         });
}

LinearTiling plain_tiling(const Recorder& recorder, int64_t rows, int64_t columns) {
  constexpr LinearTiling large{
      .rows = 128, .columns = 128, .depth = 16, .part_rows = 8, .part_columns = 8, .threads = 256};
  constexpr LinearTiling small{
      .rows = 64, .columns = 64, .depth = 16, .part_rows = 8, .part_columns = 4, .threads = 128};
  return *largest_to_fill(recorder, {large, small}, rows, columns, [&](const LinearTiling& it) {
    return (it.rows + it.columns + 4) * it.depth * float_bytes <= recorder.limits.shared_bytes;
  });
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
