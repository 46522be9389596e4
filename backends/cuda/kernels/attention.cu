// Attention in f32, for any type and head size. A block takes 32 queries of one head and a warp 4 of them, against 32
// keys at a time: a lane scores one key, then sums its own columns of the values. Bound by shared memory.
#include "backends/cuda/kernels/common.cuh"

namespace pinna::cuda {
namespace {

constexpr int threads = AttentionArguments::general_threads;
constexpr int block_queries = AttentionArguments::general_queries;
constexpr int warp_queries = block_queries / (threads / warp_size);
constexpr int lane_cols = AttentionArguments::max_size / warp_size;

using Tile = AttentionArguments::GeneralTile;

// 32 rows of one head from `first` on, with zeros from `count` on.
PINNA_INLINE void stage(Tile& tile, const View& view, int64_t sequence, int first, int count, int head, int size) {
  for (int index = threadIdx.x; index < warp_size * size; index += threads) {
    const int row = index / size;
    const int col = index % size;
    tile[row][col] = first + row < count ? load(view, sequence * count + first + row, head * size + col) : 0;
  }
}

struct Query {
  LogSum total{-INFINITY, 0};
  float out[lane_cols] = {};

  // Each lane brings the score of its key, and the first `seen` keys count.
  PINNA_INLINE void absorb(float score, int seen, const Tile& values, int size) {
    if (lane_index() >= seen) score = -INFINITY;
    const float max = Max{}(total.max, reduce_lanes(score, Max{}));
    const float weight = rebase({score, 1}, max);
    const float fade = rebase({total.max, 1}, max);
    total = {max, total.sum * fade + reduce_lanes(weight, Sum{})};
    float sums[lane_cols] = {};
    for (int key = 0; key < min(seen, warp_size); ++key) {
      const float key_weight = __shfl_sync(whole_warp, weight, key);
#pragma unroll
      for (int i = 0; i < lane_cols; ++i) {
        if (i * warp_size < size) sums[i] += key_weight * values[key][i * warp_size + lane_index()];
      }
    }
#pragma unroll
    for (int i = 0; i < lane_cols; ++i) out[i] = out[i] * fade + sums[i];
  }
};

}  // namespace

// Three Tiles of dynamic shared memory.
PINNA_KERNEL(threads) attention(const AttentionArguments op) {
  auto& [q, k, v] = *reinterpret_cast<Tile(*)[3]>(dynamic_shared());
  take_turn();
  const int query_tiles = (op.queries + block_queries - 1) / block_queries;
  const int64_t sequence = blockIdx.x / query_tiles;
  const int first_query = blockIdx.x % query_tiles * block_queries;
  const int head = blockIdx.y;
  const int own = warp_index() * warp_queries;
  stage(q, op.q, sequence, first_query, op.queries, head, op.size);

  Query queries[warp_queries];
  for (int first_key = 0; first_key < min(op.keys, first_query + block_queries + op.lead); first_key += warp_size) {
    __syncthreads();
    stage(k, op.k, sequence, first_key, op.keys, head, op.size);
    stage(v, op.v, sequence, first_key, op.keys, head, op.size);
    __syncthreads();
    float scores[warp_queries] = {};
#pragma unroll 4
    for (int col = 0; col < op.size; ++col) {
#pragma unroll
      for (int i = 0; i < warp_queries; ++i) scores[i] += q[own + i][col] * k[lane_index()][col];
    }
#pragma unroll
    for (int i = 0; i < warp_queries; ++i) {
      queries[i].absorb(scores[i] * op.scale, min(op.keys, first_query + own + i + op.lead + 1) - first_key, v,
                        op.size);
    }
  }

#pragma unroll
  for (int i = 0; i < warp_queries * lane_cols; ++i) {
    const Query& query = queries[i / lane_cols];
    const int row = first_query + own + i / lane_cols;
    const int col = i % lane_cols * warp_size + lane_index();
    if (row >= op.queries || col >= op.size) continue;
    store(op.out, sequence * op.queries + row, head * op.size + col, query.out[i % lane_cols] / query.total.sum);
  }
}

}  // namespace pinna::cuda
