#include "backends/vulkan/attention_tiling.h"

#include "backends/vulkan/alignment.h"
#include "core/integers.h"

namespace pinna::vulkan {
namespace {

// This is LANES in attention.comp, where a team of this many threads owns some queries and divides the keys.
constexpr int64_t threads_per_team = 8;
// This is LANES in cached_attention.comp.
constexpr int64_t threads_per_cached_key = 8;

bool fits(const Target& target, const AttentionTiling& tiling) {
  return target.fits(*tiling.shader, tiling.constants(), tiling.threads);
}

bool is_f16_in_vec8s(const Tensor& tensor) { return tensor.type == DType::f16 && is_aligned(tensor, vec8_size); }

bool has_operands_in_vec8s(const Attention& op) {
  return is_f16_in_vec8s(op.q) && is_f16_in_vec8s(op.k) && is_f16_in_vec8s(op.v) &&
         (!op.positions || is_f16_in_vec8s(op.positions));
}

// Only the head's size chooses the tile, so `exact` sums in the same order however long the sequences are.
AttentionTiling plain_attention_tiling(const Target& target, const Attention& op, Precision precision) {
  const AttentionTuning& tuning = target.tuning.attention;
  const int64_t head_size = op.q.cols / op.heads;
  const bool is_wide = head_size > tuning.wide_head_size;
  const bool in_f16 = precision == Precision::fast && target.limits.f16_arithmetic && has_operands_in_vec8s(op);
  const PlainAttentionTuning& plain = is_wide ? tuning.plain_wide_head : in_f16 ? tuning.plain_f16 : tuning.plain;
  AttentionTiling tiling{.shader = in_f16 ? &attention_f16_shader : &attention_shader,
                         .head_size = head_size,
                         .tile = plain.tile,
                         .threads = std::min(plain.threads, target.limits.threads)};
  while (!fits(target, tiling)) {
    AttentionTile& tile = tiling.tile;
    if (tile.queries > tile.keys && tile.queries > tiling.threads / threads_per_team) {
      tile.queries /= 2;
    } else {
      tile.keys -= threads_per_team;
    }
  }
  return tiling;
}

#if PINNA_VULKAN_COOPMAT
bool suits_coopmat2(const Attention& op, int64_t head_size) {
  return head_size % coopmat2_granularity == 0 && is_f16_in_vec8s(op.out) && !op.first_keys && !op.bias && !op.window;
}

// attention_relative.comp has a tile of 2 x 2 matrices and eight subgroups. Its softmax needs a thread for every four
// scores, and a query's threads in one subgroup.
std::optional<AttentionTiling> relative_attention_tiling(const Target& target, int64_t head_size) {
  const MmaShape& mma = *target.limits.coopmat;
  const AttentionTiling tiling{.shader = &attention_relative_shader,
                               .head_size = head_size,
                               .tile = {.queries = 2 * mma.m, .keys = 2 * mma.n},
                               .mma = mma,
                               .threads = 8 * target.limits.subgroup,
                               .reads_positions = true};
  const int64_t lanes = tiling.tile.keys / quad_size;
  const bool has_threads = tiling.tile.queries * lanes <= tiling.threads && lanes <= target.limits.subgroup;
  if (mma.m > mma.n || !has_threads || !fits(target, tiling)) return {};
  return tiling;
}

std::optional<AttentionTiling> coopmat_attention_tiling(const Target& target, const Attention& op, int64_t head_size) {
  const MmaShape& mma = *target.limits.coopmat;
  const AttentionTuning& tuning = target.tuning.attention;
  if (!has_operands_in_vec8s(op)) return {};
  if (op.positions) return relative_attention_tiling(target, head_size);
  // The other two kernels take the maximum of the scores before they scale them, which needs a positive scale.
  if (!mma.has_f16_accumulators || !(op.scale > 0)) return {};
  if (target.limits.coopmat2 && suits_coopmat2(op, head_size)) {
    return AttentionTiling{&attention_coopmat2_shader, head_size, tuning.coopmat2, mma, coopmat2_threads};
  }
  const int64_t key_mmas =
      head_size > tuning.wide_head_size ? tuning.coopmat_wide_head_key_mmas : tuning.coopmat_key_mmas;
  const AttentionTiling tiling{.shader = &attention_coopmat_shader,
                               .head_size = head_size,
                               .tile = {.queries = tuning.coopmat_subgroups * mma.m, .keys = key_mmas * mma.n},
                               .mma = mma,
                               .threads = tuning.coopmat_subgroups * target.limits.subgroup};
  if (!fits(target, tiling)) return {};
  return tiling;
}
#else
std::optional<AttentionTiling> coopmat_attention_tiling(const Target& /*target*/, const Attention& /*op*/,
                                                        int64_t /*head_size*/) {
  return {};
}
#endif

}  // namespace

AttentionTiling choose_attention_tiling(const Target& target, const Attention& op, Precision precision) {
  const int64_t head_size = op.q.cols / op.heads;
  if (target.uses_coopmat(precision)) {
    if (const auto tiling = coopmat_attention_tiling(target, op, head_size)) return *tiling;
  }
  return plain_attention_tiling(target, op, precision);
}

SplitKvTiling choose_split_kv_tiling(const Target& target, const CachedAttention& op) {
  const KvCacheShape& cache = op.cache->shape;
  SplitKvTiling tiling{.rows = max_beams,
                       .keys_per_thread = target.tuning.attention.cached_keys_per_thread,
                       .threads = target.workgroup_threads()};
  tiling.chunks = ceil_div(cache.positions, tiling.keys_per_thread * tiling.threads / threads_per_cached_key);
  // A workgroup takes its rows one after the other, so sharing their keys pays only once the device is full.
  if (op.group == 1 || op.q.rows * cache.heads * tiling.chunks <= target.attention_workgroups()) tiling.rows = 1;
  while (!target.fits(cached_attention_shader, tiling.constants(), tiling.threads)) --tiling.rows;
  return tiling;
}

}  // namespace pinna::vulkan
