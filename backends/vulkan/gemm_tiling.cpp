#include "backends/vulkan/gemm_tiling.h"

#include <algorithm>
#include <utility>

#include "backends/vulkan/weights.h"
#include "core/error.h"
#include "core/integers.h"

namespace pinna::vulkan {
namespace {

// A workgroup of the cooperative matrix GEMM has 2 x 2 subgroups, each of which computes a quarter of its tile.
constexpr int64_t subgroups_per_side = 2;

constexpr InputFormat gemv_input{.type = DType::f32, .k_multiple = gemm_k_multiple, .reads_overlapping_rows = true};
constexpr InputFormat plain_gemm_input{
    .type = DType::f32, .k_multiple = gemm_k_multiple, .reads_any_k = false, .reads_overlapping_rows = true};
constexpr InputFormat coopmat_gemm_input{.type = DType::f16,
                                         .k_multiple = gemm_k_multiple,
                                         .reads_any_type = false,
                                         .reads_any_k = false,
                                         .alignment = vec8_size * size_of(DType::f16),
                                         .reads_overlapping_rows = true};

bool fits(const Target& target, const GemmTiling& tiling) {
  return target.fits(tiling.shader(), tiling.constants(), tiling.threads);
}

// Returns nothing if the tile does not fit the device, or if its loads or its epilogue do not divide evenly among the
// threads, which gemm_coopmat.comp requires.
std::optional<GemmTiling> coopmat_tiling_of(const Target& target, SubgroupTile tile, bool is_int8) {
  MmaShape mma = *target.limits.coopmat;
  if (is_int8) mma.k = mma.int8_k;
  const GemmTiling tiling{
      .variant = GemmVariant::coopmat,
      .is_int8 = is_int8,
      .m = subgroups_per_side * tile.m * mma.m,
      .n = subgroups_per_side * tile.n * mma.n,
      .k = std::min(target.tuning.coopmat_gemm.max_mmas_along_k * mma.k, is_int8 ? rotation_block : gemm_k_multiple),
      .subtile_m = tile.m * mma.m,
      .subtile_n = tile.n * mma.n,
      .mma = mma,
      .threads = subgroups_per_side * subgroups_per_side * target.limits.subgroup};
  const int64_t rows_per_fetch = tiling.threads / (tiling.k / (is_int8 ? 2 * vec8_size : vec8_size));
  const int64_t staged_quads = mma.m * tiling.subtile_n / quad_size;
  const bool divides_evenly =
      tiling.m % rows_per_fetch == 0 && tiling.n % rows_per_fetch == 0 && staged_quads % target.limits.subgroup == 0;
  if (!divides_evenly || !fits(target, tiling)) return {};
  return tiling;
}

// If all workgroups run at once, there are too few to hide one another's loads, and each K tile costs a trip to memory.
// Returns a tiling with half as many trips, or nothing if the op is larger than that or K does not allow it.
std::optional<GemmTiling> deep_tiling_of(const Target& target, SubgroupTile tile, const WeightsShape& weights,
                                         int64_t rows, bool is_int8) {
  std::optional<GemmTiling> tiling = coopmat_tiling_of(target, tile, is_int8);
  if (!tiling) return {};
  const int64_t k_multiple = is_int8 ? rotation_block : gemm_k_multiple;
  tiling->k *= 2;
  const bool is_one_wave =
      tiling->tile_count(rows, weights.rows) <= target.tuning.coopmat_gemm.resident_workgroups * target.cores;
  if (!is_one_wave || round_up(weights.cols, k_multiple) % tiling->k != 0 || !fits(target, *tiling)) return {};
  return tiling;
}

std::optional<GemmTiling> choose_coopmat_tiling(const Target& target, const WeightsShape& weights, int64_t rows,
                                                bool is_int8, bool is_split) {
  const int64_t columns = weights.rows;
  const CoopmatGemmTuning& tuning = target.tuning.coopmat_gemm;
  const auto large = coopmat_tiling_of(target, tuning.large, is_int8);
  const auto narrow = coopmat_tiling_of(target, tuning.narrow, is_int8);
  const auto small = coopmat_tiling_of(target, tuning.small, is_int8);
  if (!large || !target.tuning.large_gemm_tiles) return small;

  const int64_t large_tiles = large->tile_count(rows, columns);
  const bool leaves_cores_idle =
      static_cast<double>(large_tiles) < tuning.large_tiles_per_core * static_cast<double>(target.cores);
  if (small && (rows <= small->m || leaves_cores_idle)) {
    for (const SubgroupTile tile : {tuning.small, tuning.tall}) {
      if (const auto deep = deep_tiling_of(target, tile, weights, rows, is_int8)) return deep;
    }
    return small;
  }

  // An int8 K tile is multiplied so quickly that a core with only one workgroup would mostly wait for its loads.
  const auto halved = coopmat_tiling_of(target, {tuning.large.m / 2, tuning.large.n}, is_int8);
  if (is_int8 && halved && large_tiles <= target.cores) return halved;

  // A wave is as many workgroups as the device runs at once. If narrow tiles need no more waves than large ones, they
  // fill the last wave better, and each wave is shorter.
  const auto waves = [&](const GemmTiling& tiling) {
    return ceil_div(tiling.tile_count(rows, columns), tuning.resident_workgroups * target.cores);
  };
  if (narrow && !is_split && large_tiles > target.cores && waves(*narrow) == waves(*large)) return narrow;
  return large;
}

GemmTiling plain_tiling_of(const PlainGemmTile& tile, bool is_int8) {
  return {.variant = GemmVariant::plain,
          .is_int8 = is_int8,
          .m = tile.m,
          .n = tile.n,
          .k = is_int8 ? tile.k * size_of(DType::i32) : tile.k,
          .subtile_m = tile.thread_m,
          .subtile_n = tile.thread_n,
          .threads = (tile.m / tile.thread_m) * (tile.n / tile.thread_n)};
}

GemmTiling choose_plain_tiling(const Target& target, int64_t rows, int64_t columns, bool is_int8) {
  const PlainGemmTuning& tuning = target.tuning.plain_gemm;
  const GemmTiling large = plain_tiling_of(tuning.large, is_int8);
  const GemmTiling small = plain_tiling_of(tuning.small, is_int8);
  const int64_t tiles_per_core = is_int8 ? tuning.large_int8_tiles_per_core : tuning.large_tiles_per_core;
  const bool fills_device = rows > small.m && large.tile_count(rows, columns) >= tiles_per_core * target.cores;
  return fills_device && target.tuning.large_gemm_tiles ? large : small;
}

// Only the small tile has the registers to sum by tile. One tile for every shape also fixes the order of summation.
GemmTiling exact_tiling(const Target& target) {
  GemmTiling tiling = plain_tiling_of(target.tuning.plain_gemm.small, /*is_int8=*/false);
  tiling.sums_by_tile = true;
  return tiling;
}

// Returns how many times a GEMV's workgroups would fill the device.
int64_t gemv_waves(const Target& target, const GemmTiling& tiling, int64_t rows, int64_t columns) {
  const GemvTuning& tuning = target.tuning.gemv;
  const int64_t resident_threads = tiling.m == 1 ? tuning.resident_threads_one_row : tuning.resident_threads_more_rows;
  return ceil_div(tiling.tile_count(rows, columns), resident_threads / tiling.threads * target.cores);
}

// Every GEMV workgroup loads and normalises its rows of x. Once the device is full, more workgroups would only repeat
// that work, so the tile grows wider than its initial four columns instead.
void widen_gemv_tile(const Target& target, GemmTiling& tiling, int64_t rows, int64_t columns) {
  const int64_t wanted_quads = gemv_waves(target, tiling, rows, columns);
  // The epilogue needs one thread for every four results of the tile.
  tiling.n = quad_size * std::min(wanted_quads, tiling.threads / tiling.m);
  while (!fits(target, tiling)) tiling.n -= quad_size;
}

}  // namespace

const Shader<GemmKernel>& GemmTiling::shader() const {
#if PINNA_VULKAN_COOPMAT
  if (variant == GemmVariant::coopmat) return is_int8 ? gemm_coopmat_int8_shader : gemm_coopmat_shader;
#endif
  if (is_int8) return gemm_int8_shader;
  return variant == GemmVariant::gemv ? gemv_shader : gemm_shader;
}

GemmKernel::Constants GemmTiling::constants() const {
  return {.tile_m = m,
          .tile_n = n,
          .tile_k = k,
          .subtile_m = subtile_m,
          .subtile_n = subtile_n,
          .mma_m = mma.m,
          .mma_n = mma.n,
          .mma_k = mma.k,
          .sums_by_tile = sums_by_tile};
}

int64_t GemmTiling::tile_count(int64_t rows, int64_t columns) const { return ceil_div(rows, m) * ceil_div(columns, n); }

// Whether a kernel fits the device does not depend on the number of rows, so a single row stands for any number.
MatmulSupport matmul_support(const Target& target, const WeightsShape& weights) {
  // quantise.comp reads any input, and fuses its norm.
  if (target.uses_int8_gemm(weights)) {
    return {.gemm = {.input = {.reads_overlapping_rows = true}},
            .fuses_im2col = false,
            .max_operand_bytes = target.limits.bindable_bytes()};
  }
  const int64_t gemv_rows = weights.precision == Precision::exact
                                ? exact_gemv_rows(weights.use)
                                : target.kernel_set_tuning(weights.precision).gemv_row_limit;
  const bool coopmat = choose_gemm_tiling(target, weights, 1).variant == GemmVariant::coopmat;
  const bool is_one_piece = weights.rows * weights.cols * size_of(DType::f16) <= target.limits.bindable_bytes();
  // A GEMM reads each row of x again for every tile of columns, and would have to repeat a fused norm each time.
  return {.max_gemv_rows = choose_gemv_tiling(target, weights, 1) ? gemv_rows : 0,
          .gemv = {.input = gemv_input},
          .gemm = {.input = coopmat ? coopmat_gemm_input : plain_gemm_input, .fused_norm_input = std::nullopt},
          .split_k = coopmat && is_one_piece ? SplitKSupport{target.cores, target.tuning.coopmat_gemm.min_split_k}
                                             : SplitKSupport{},
          .fuses_im2col = false,
          .max_operand_bytes = target.limits.bindable_bytes()};
}

std::optional<GemmTiling> choose_gemv_tiling(const Target& target, const WeightsShape& weights, int64_t rows) {
  const GemvTuning& tuning = target.tuning.gemv;
  // The threads cover K in as few passes as they can, each taking one vec8 of every row in each pass.
  const int64_t vec8s = ceil_div(weights.cols, vec8_size);
  const int64_t passes = ceil_div(vec8s, std::min(target.limits.threads, tuning.max_threads));
  const int64_t threads = round_up(ceil_div(vec8s, passes), std::max(target.limits.subgroup, tuning.thread_multiple));
  GemmTiling tiling{.variant = GemmVariant::gemv,
                    .m = std::min(tuning.max_rows, tuning.max_vec8s_per_thread / passes),
                    .n = quad_size,
                    .k = passes * threads * vec8_size,
                    .threads = threads};
  while (tiling.m > 0 && !fits(target, tiling)) --tiling.m;
  if (tiling.m == 0) return {};
  // A workgroup's time grows with its rows, so it takes no more of them than it must for all workgroups to run at once.
  const int64_t most_rows = std::exchange(tiling.m, 1);
  while (tiling.m < most_rows && gemv_waves(target, tiling, rows, weights.rows) > 1) ++tiling.m;
  // The rows are spread evenly over the fewest tiles that hold them.
  tiling.m = ceil_div(rows, ceil_div(rows, tiling.m));
  widen_gemv_tile(target, tiling, rows, weights.rows);
  return tiling;
}

GemmTiling choose_gemm_tiling(const Target& target, const WeightsShape& weights, int64_t rows, int64_t k_splits) {
  if (weights.precision == Precision::exact) return exact_tiling(target);
  const bool is_int8 = target.uses_int8_gemm(weights);
  if (target.uses_coopmat(weights.precision)) {
    // Split-K tiles the output as if the weights had that many times the rows, each with a part of K.
    const WeightsShape as_split{weights.rows * k_splits, weights.cols / k_splits};
    if (const auto tiling = choose_coopmat_tiling(target, as_split, rows, is_int8, k_splits > 1)) return *tiling;
  }
  if (k_splits > 1) fail(ErrorCode::internal, "lowering split the K of a GEMM that Vulkan runs on the plain kernel");
  return choose_plain_tiling(target, rows, weights.rows, is_int8);
}

}  // namespace pinna::vulkan
