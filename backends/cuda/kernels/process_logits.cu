// ProcessLogits, in two kernels so that the whole GPU shares a row. First a warp takes a chunk of 256 ids, all of them
// rising or none, and leaves its log-sum and its best ids. Then a block merges a row's chunks. Bound by latency.
#include "backends/cuda/kernels/common.cuh"

namespace pinna::cuda {
namespace {

constexpr int ids_per_lane = ProcessLogitsArguments::chunk_ids / warp_size;
constexpr int merge_threads = ProcessLogitsArguments::merge_threads;

// Keys order as (rank, -id) does, so no two are equal, and the next best is the greatest below the last.
constexpr uint64_t no_key = 0;
constexpr uint64_t above_all_keys = ~uint64_t{0};

PINNA_INLINE uint64_t key_of(float rank, int id) {
  if (!(rank > -INFINITY)) return no_key;
  const uint32_t bits = __float_as_uint(rank + 0.0F);  // minus zero ties with zero
  const uint32_t ordered = bits >> 31 ? ~bits : bits | 0x80000000U;
  return uint64_t{ordered} << 32 | ~static_cast<uint32_t>(id);
}

PINNA_INLINE int id_of(uint64_t key) { return ~static_cast<uint32_t>(key); }

PINNA_INLINE uint64_t best_below(uint64_t bound, uint64_t best, uint64_t key) {
  return key < bound && key > best ? key : best;
}

// Only sampling and automata come here, so the common case stays short.
__device__ __noinline__ float steered_rank(const RuleTables& rules, const DecodeRow& row, int id, float logit) {
  const Edge edge = rules.follow(row.node, id);
  if (edge.token == no_token) return -INFINITY;
  const float rank = logit + edge.bonus;
  if (row.temperature <= 0) return rank;
  return rank / row.temperature - logf(-logf(uniform_draw(row.seed, row.text.position, id)));
}

// A lane's ids are first, first + 32 and so on. Bit i is set if its i-th is allowed.
PINNA_INLINE uint32_t allowed_ids(const RuleTables& rules, const DecodeRow& row, int first, int end) {
  const Phase& phase = rules.phase(row.phase);
  const auto* mask = reinterpret_cast<const uint32_t*>(&phase + 1);
  const int64_t lowest_rising = int64_t{row.last_timestamp} + phase.min_advance;
  uint32_t allowed = 0;
#pragma unroll
  for (int i = 0; i < ids_per_lane; ++i) {
    const int id = first + i * warp_size;
    const bool masked = mask[min(id, end - 1) / 32] >> (id % 32) & 1;
    const bool in_range = id < rules.first_timestamp || (id >= lowest_rising && id <= row.max_timestamp);
    allowed |= uint32_t{id < end && !masked && in_range} << i;
  }
  return allowed;
}

PINNA_INLINE LogSum chunk_log_sum(const float (&logits)[ids_per_lane]) {
  LogSum total{-INFINITY, 0};
#pragma unroll
  for (const float logit : logits) total.max = Max{}(total.max, logit);
  total.max = reduce_lanes(total.max, Max{});
#pragma unroll
  for (const float logit : logits) total.sum += rebase({logit, 1}, total.max);
  return {total.max, reduce_lanes(total.sum, Sum{})};
}

PINNA_INLINE LogSum merge_log_sums(const LogSum* sums, int first, int end) {
  LogSum own{-INFINITY, 0};
  for (int chunk = first + lane_index(); chunk < end; chunk += warp_size) own.max = Max{}(own.max, sums[chunk].max);
  own.max = reduce_lanes(own.max, Max{});
  for (int chunk = first + lane_index(); chunk < end; chunk += warp_size) own.sum += rebase(sums[chunk], own.max);
  return {own.max, reduce_lanes(own.sum, Sum{})};
}

}  // namespace

PINNA_KERNEL(ProcessLogitsArguments::chunks_per_block* warp_size)
rank_chunks(const __grid_constant__ ProcessLogitsArguments op) {
  release_next_kernel();
  const DecodeRow& row = *op.rows[blockIdx.x];
  const int chunk = blockIdx.y * op.chunks_per_block + warp_index();
  if (row.text.slot == no_slot || chunk >= op.chunks) return await_earlier_kernels();
  const bool rising = chunk >= op.other_chunks;
  const int first =
      lane_index() + (rising ? op.others + (chunk - op.other_chunks) * op.chunk_ids : chunk * op.chunk_ids);
  const uint32_t allowed = allowed_ids(op.rules, row, first, rising ? op.vocabulary : op.others);
  const bool steered = row.node != no_node || row.temperature > 0;
  await_earlier_kernels();

  float logits[ids_per_lane];
#pragma unroll
  for (int i = 0; i < ids_per_lane; ++i) {
    logits[i] = allowed >> i & 1 ? row_of<float>(op.logits, blockIdx.x)[first + i * warp_size] : -INFINITY;
  }
  const int64_t index = int64_t{blockIdx.x} * op.chunks + chunk;
  const LogSum total = chunk_log_sum(logits);
  if (lane_index() == 0) op.sums[index] = total;

  uint64_t keys[ids_per_lane];
#pragma unroll
  for (int i = 0; i < ids_per_lane; ++i) {
    const int id = first + i * warp_size;
    keys[i] = key_of(steered ? steered_rank(op.rules, row, id, logits[i]) : logits[i], id);
  }
  uint64_t bound = above_all_keys;
  for (int place = 0; place < op.count; ++place) {
    uint64_t best = no_key;
#pragma unroll
    for (const uint64_t key : keys) best = best_below(bound, best, key);
    bound = reduce_lanes(best, Max{});
    if (lane_index() == 0) op.keys[index * op.count + place] = bound;
  }
}

PINNA_KERNEL(merge_threads) merge_chunks(const ProcessLogitsArguments op) {
  release_next_kernel();
  const DecodeRow row = *op.rows[blockIdx.x];
  await_earlier_kernels();
  if (row.text.slot == no_slot) return;
  const LogSum* sums = op.sums + int64_t{blockIdx.x} * op.chunks;
  const uint64_t* keys = op.keys + int64_t{blockIdx.x} * op.chunks * op.count;
  const LogSum others = merge_log_sums(sums, 0, op.other_chunks);
  const LogSum rising = merge_log_sums(sums, op.other_chunks, op.chunks);
  const bool only_rising = rising.max + logf(rising.sum) > others.max;
  const float max = Max{}(others.max, rising.max);
  const LogSum total = only_rising ? rising : LogSum{max, rebase(others, max) + rebase(rising, max)};

  uint64_t bound = above_all_keys;
  uint64_t own = no_key;
  for (int place = 0; place < op.count; ++place) {
    uint64_t best = no_key;
    for (int index = (only_rising ? op.other_chunks * op.count : 0) + threadIdx.x; index < op.chunks * op.count;
         index += merge_threads) {
      best = best_below(bound, best, keys[index]);
    }
    bound = reduce_block(best, Max{}, no_key);
    if (threadIdx.x == place) own = bound;
  }
  if (threadIdx.x >= op.count) return;
  const int id = id_of(own);
  op.candidates[blockIdx.x][threadIdx.x] =
      own == no_key ? Candidate{no_token, -INFINITY, 0}
                    : Candidate{id, log_softmax(row_of<float>(op.logits, blockIdx.x)[id], total),
                                op.rules.follow(row.node, id).bonus};
}

}  // namespace pinna::cuda
