// The general kernels for CachedAttention and AttentionScores, which compute in f32 and take any element type. A block
// takes one head of one row. A group of 16 lanes scores one key, with 4 columns in each lane, and the block's 32 groups
// take the cached positions round-robin. Memory latency bounds both kernels.
#include "backends/cuda/kernels/pack.cuh"

namespace pinna::cuda {
namespace {

constexpr int threads = CachedAttentionArguments::f32_threads;
constexpr int key_lanes = head_size / 4;
constexpr int key_groups = threads / key_lanes;

// Holds one lane's four columns of a query head, and reads the same columns from the KV cache.
class HeadReader {
 public:
  PINNA_INLINE HeadReader(const CachedAttentionArguments& op, int head)
      : op_(op), head_(head), q_(Row<>(op.q, blockIdx.x, head * head_size).load<4>(col())) {}

  PINNA_INLINE static int col() { return threadIdx.x % key_lanes * 4; }

  PINNA_INLINE float score(KvSlot location) const {
    const Pack<4> key = read(head_, location);
    const float sum = q_[0] * key[0] + q_[1] * key[1] + q_[2] * key[2] + q_[3] * key[3];
    return op_.scale * reduce_lanes<key_lanes>(sum, Sum{}, 0xffffU << (threadIdx.x & key_lanes));
  }

  PINNA_INLINE Pack<4> value(KvSlot location) const { return read(op_.cache.heads + head_, location); }

 private:
  PINNA_INLINE Pack<4> read(int plane, KvSlot location) const {
    return Row<>({op_.cache.data, 1, op_.cache.type}, op_.cache.index(plane, location)).load<4>(col());
  }

  const CachedAttentionArguments& op_;
  int head_;
  Pack<4> q_;
};

}  // namespace

PINNA_KERNEL(threads) cached_attention(const CachedAttentionArguments op) {
  __shared__ float partials[key_groups][head_size];
  pdl_launch_and_wait();
  const KvSlot last = *op.slot_mapping[blockIdx.x];
  const int key_group = threadIdx.x / key_lanes;
  const HeadReader reader(op, blockIdx.y);
  LogSum own{-INFINITY, 0};
  Pack<4> out{};
  for (int position = key_group; last.slot != no_slot && position <= last.position; position += key_groups) {
    const KvSlot location{op.beam_indirection.data != nullptr ? op.beam_indirection[blockIdx.x][position] : last.slot,
                          position};
    const Pack<4> value = reader.value(location);
    const float score = reader.score(location);
    const float max = Max{}(own.max, score);
    const float rescale = rescale_sum({own.max, 1}, max);
    const float weight = rescale_sum({score, 1}, max);
    own = {max, own.sum * rescale + weight};
#pragma unroll
    for (int i = 0; i < 4; ++i) out[i] = out[i] * rescale + weight * value[i];
  }

  const LogSum total = reduce_block({own.max, reader.col() == 0 ? own.sum : 0});
#pragma unroll
  for (int i = 0; i < 4; ++i) partials[key_group][reader.col() + i] = rescale_sum({own.max, out[i]}, total.max);
  __syncthreads();
  if (threadIdx.x >= head_size) return;
  float sum = 0;
  for (const auto& partial : partials) sum += partial[threadIdx.x];
  store(op.out, blockIdx.x, blockIdx.y * head_size + threadIdx.x, last.slot == no_slot ? 0 : sum / total.sum);
}

PINNA_KERNEL(threads) attention_scores(const ScoresArguments op) {
  pdl_launch_and_wait();
  const KvSlot last = *op.attention.slot_mapping[blockIdx.x];
  const HeadReader reader(op.attention, op.head);
  for (int position = threadIdx.x / key_lanes; position < op.cols; position += key_groups) {
    const float score = last.slot != no_slot && position <= last.position ? reader.score({last.slot, position}) : 0;
    if (reader.col() == 0) row_of<float>(op.attention.out, blockIdx.x)[position] = score;
  }
}

}  // namespace pinna::cuda
