// CachedAttention and AttentionScores in f32, for any type. A block takes one head of one row; 16 lanes take a key, 4
// columns each, and the block's 32 such teams take the keys in turn. Bound by latency.
#include "backends/cuda/kernels/pack.cuh"

namespace pinna::cuda {
namespace {

constexpr int threads = CachedAttentionArguments::general_threads;
constexpr int team_lanes = head_size / 4;
constexpr int teams = threads / team_lanes;

// One lane's columns of one head.
class HeadReader {
 public:
  PINNA_INLINE HeadReader(const CachedAttentionArguments& op, int head)
      : op_(op), head_(head), q_(Row<>(op.q, blockIdx.x, head * head_size).load<4>(col())) {}

  PINNA_INLINE static int col() { return threadIdx.x % team_lanes * 4; }

  PINNA_INLINE float score(KvSlot place) const {
    const Pack<4> key = read(head_, place);
    const float sum = q_[0] * key[0] + q_[1] * key[1] + q_[2] * key[2] + q_[3] * key[3];
    return op_.scale * reduce_lanes<team_lanes>(sum, Sum{}, 0xffffU << (threadIdx.x & team_lanes));
  }

  PINNA_INLINE Pack<4> value(KvSlot place) const { return read(op_.cache.heads + head_, place); }

 private:
  PINNA_INLINE Pack<4> read(int plane, KvSlot place) const {
    return Row<>({op_.cache.data, 1, op_.cache.type}, op_.cache.index(plane, place)).load<4>(col());
  }

  const CachedAttentionArguments& op_;
  int head_;
  Pack<4> q_;
};

}  // namespace

PINNA_KERNEL(threads) cached_attention(const CachedAttentionArguments op) {
  __shared__ float parts[teams][head_size];
  take_turn();
  const KvSlot last = *op.slot_mapping[blockIdx.x];
  const int team = threadIdx.x / team_lanes;
  const HeadReader reader(op, blockIdx.y);
  LogSum own{-INFINITY, 0};
  Pack<4> out{};
  for (int position = team; last.slot != no_slot && position <= last.position; position += teams) {
    const KvSlot place{op.beam_indirection.data != nullptr ? op.beam_indirection[blockIdx.x][position] : last.slot,
                       position};
    const Pack<4> value = reader.value(place);
    const float score = reader.score(place);
    const float max = Max{}(own.max, score);
    const float fade = rebase({own.max, 1}, max);
    const float weight = rebase({score, 1}, max);
    own = {max, own.sum * fade + weight};
#pragma unroll
    for (int i = 0; i < 4; ++i) out[i] = out[i] * fade + weight * value[i];
  }

  const LogSum total = reduce_block({own.max, reader.col() == 0 ? own.sum : 0});
#pragma unroll
  for (int i = 0; i < 4; ++i) parts[team][reader.col() + i] = rebase({own.max, out[i]}, total.max);
  __syncthreads();
  if (threadIdx.x >= head_size) return;
  float sum = 0;
  for (const auto& part : parts) sum += part[threadIdx.x];
  store(op.out, blockIdx.x, blockIdx.y * head_size + threadIdx.x, last.slot == no_slot ? 0 : sum / total.sum);
}

PINNA_KERNEL(threads) attention_scores(const ScoresArguments op) {
  take_turn();
  const KvSlot last = *op.attention.slot_mapping[blockIdx.x];
  const HeadReader reader(op.attention, op.head);
  for (int position = threadIdx.x / team_lanes; position < op.cols; position += teams) {
    const float score = last.slot != no_slot && position <= last.position ? reader.score({last.slot, position}) : 0;
    if (reader.col() == 0) row_of<float>(op.attention.out, blockIdx.x)[position] = score;
  }
}

}  // namespace pinna::cuda
