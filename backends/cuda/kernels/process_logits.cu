// The ProcessLogits op: suppression, the timestamp rules, biasing, sampling and top-k. It takes two kernels so that the
// whole GPU can work on one row. In the first, a warp takes a chunk of 256 ids, all text or all timestamps, and writes
// the chunk's softmax denominator and top k. In the second, a block merges a row's chunks. Latency bounds both.
#include "backends/cuda/kernels/sort_key.cuh"

namespace pinna::cuda {
namespace {

constexpr int ids_per_lane = ProcessLogitsArguments::chunk_ids / warp_size;
constexpr int merge_threads = ProcessLogitsArguments::merge_threads;

// Returns a token's rank with contextual biasing and, above temperature 0, with Gumbel noise, which makes the top token
// a sample. It is not inlined, to keep the code of plain greedy decoding short.
__device__ __noinline__ float biased_rank(const RuleTables& rules, const DecodeRow& row, int id, float logit) {
  const Edge edge = rules.follow(row.node, id);
  if (edge.token == no_token) return -INFINITY;
  const float rank = logit + edge.bias;
  if (row.temperature <= 0) return rank;
  return rank / row.temperature - logf(-logf(uniform_draw(row.seed, row.self.position, id)));
}

// Returns a mask in which bit i is set if the suppression mask and the timestamp rules allow the id first + 32 i.
PINNA_INLINE uint32_t allowed_ids(const RuleTables& rules, const DecodeRow& row, int first, int end) {
  const Phase& phase = rules.phase(row.phase);
  const auto* suppression_mask = reinterpret_cast<const uint32_t*>(&phase + 1);
  const int64_t lowest_timestamp = int64_t{row.last_timestamp} + phase.min_advance;
  uint32_t allowed = 0;
#pragma unroll
  for (int i = 0; i < ids_per_lane; ++i) {
    const int id = first + i * warp_size;
    const bool suppressed = suppression_mask[min(id, end - 1) / 32] >> (id % 32) & 1;
    const bool in_range = id < rules.first_timestamp || (id >= lowest_timestamp && id <= row.max_timestamp);
    allowed |= uint32_t{id < end && !suppressed && in_range} << i;
  }
  return allowed;
}

PINNA_INLINE LogSum chunk_log_sum(const float (&logits)[ids_per_lane]) {
  LogSum total{-INFINITY, 0};
#pragma unroll
  for (const float logit : logits) total.max = Max{}(total.max, logit);
  total.max = reduce_lanes(total.max, Max{});
#pragma unroll
  for (const float logit : logits) total.sum += rescale_sum({logit, 1}, total.max);
  return {total.max, reduce_lanes(total.sum, Sum{})};
}

PINNA_INLINE LogSum merge_log_sums(const LogSum* sums, int first, int end) {
  LogSum own{-INFINITY, 0};
  for (int chunk = first + lane_index(); chunk < end; chunk += warp_size) own.max = Max{}(own.max, sums[chunk].max);
  own.max = reduce_lanes(own.max, Max{});
  for (int chunk = first + lane_index(); chunk < end; chunk += warp_size) own.sum += rescale_sum(sums[chunk], own.max);
  return {own.max, reduce_lanes(own.sum, Sum{})};
}

}  // namespace

PINNA_KERNEL(ProcessLogitsArguments::chunks_per_block* warp_size)
top_k_chunks(const __grid_constant__ ProcessLogitsArguments op) {
  pdl_launch_dependents();
  const DecodeRow& row = *op.rows[blockIdx.x];
  const int chunk = blockIdx.y * op.chunks_per_block + warp_index();
  if (row.self.slot == no_slot || chunk >= op.chunks) return pdl_wait();
  const bool is_timestamp_chunk = chunk >= op.text_chunks;
  const int first = lane_index() +
                    (is_timestamp_chunk ? op.text_ids + (chunk - op.text_chunks) * op.chunk_ids : chunk * op.chunk_ids);
  const uint32_t allowed = allowed_ids(op.rules, row, first, is_timestamp_chunk ? op.vocabulary : op.text_ids);
  const bool biased_or_sampled = row.node != no_node || row.temperature > 0;
  pdl_wait();

  float logits[ids_per_lane];
#pragma unroll
  for (int i = 0; i < ids_per_lane; ++i) {
    logits[i] = allowed >> i & 1 ? row_of<float>(op.logits, blockIdx.x)[first + i * warp_size] : -INFINITY;
  }
  const int64_t index = int64_t{blockIdx.x} * op.chunks + chunk;
  const LogSum total = chunk_log_sum(logits);
  if (lane_index() == 0) op.sums[index] = total;

  uint64_t sort_keys[ids_per_lane];
#pragma unroll
  for (int i = 0; i < ids_per_lane; ++i) {
    const int id = first + i * warp_size;
    sort_keys[i] = candidate_key(biased_or_sampled ? biased_rank(op.rules, row, id, logits[i]) : logits[i], id);
  }
  uint64_t bound = above_all_keys;
  for (int nth = 0; nth < op.top_k; ++nth) {
    uint64_t best = no_key;
#pragma unroll
    for (const uint64_t key : sort_keys) best = best_below(bound, best, key);
    bound = reduce_lanes(best, Max{});
    if (lane_index() == 0) op.sort_keys[index * op.top_k + nth] = bound;
  }
}

PINNA_KERNEL(merge_threads) merge_top_k(const ProcessLogitsArguments op) {
  pdl_launch_dependents();
  const DecodeRow row = *op.rows[blockIdx.x];
  pdl_wait();
  if (row.self.slot == no_slot) return;
  const LogSum* sums = op.sums + int64_t{blockIdx.x} * op.chunks;
  const uint64_t* sort_keys = op.sort_keys + int64_t{blockIdx.x} * op.chunks * op.top_k;
  const LogSum text = merge_log_sums(sums, 0, op.text_chunks);
  const LogSum timestamps = merge_log_sums(sums, op.text_chunks, op.chunks);
  // Whisper's rule forces a timestamp if the timestamp tokens together are likelier than the best text token.
  const bool only_timestamps = timestamps.max + logf(timestamps.sum) > text.max;
  const float max = Max{}(text.max, timestamps.max);
  const LogSum total =
      only_timestamps ? timestamps : LogSum{max, rescale_sum(text, max) + rescale_sum(timestamps, max)};

  uint64_t bound = above_all_keys;
  uint64_t own = no_key;
  for (int nth = 0; nth < op.top_k; ++nth) {
    uint64_t best = no_key;
    for (int index = (only_timestamps ? op.text_chunks * op.top_k : 0) + threadIdx.x; index < op.chunks * op.top_k;
         index += merge_threads) {
      best = best_below(bound, best, sort_keys[index]);
    }
    bound = reduce_block(best, Max{}, no_key);
    if (threadIdx.x == nth) own = bound;
  }
  if (threadIdx.x >= op.top_k) return;
  const int id = id_of(own);
  op.candidates[blockIdx.x][threadIdx.x] =
      own == no_key ? Candidate{no_token, -INFINITY, 0}
                    : Candidate{id, log_softmax(row_of<float>(op.logits, blockIdx.x)[id], total),
                                op.rules.follow(row.node, id).bias};
}

}  // namespace pinna::cuda
