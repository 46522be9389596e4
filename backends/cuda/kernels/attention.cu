// The general attention kernel, which computes in f32 and takes any element type and head size. A block takes 32
// queries of one head, 4 for each warp, and walks over the keys 32 at a time with an online softmax. Each lane scores
// one key and then accumulates its own columns of V. Shared-memory bandwidth bounds it.
#include "backends/cuda/kernels/common.cuh"

namespace pinna::cuda {
namespace {

constexpr int threads = AttentionArguments::f32_threads;
constexpr int block_queries = AttentionArguments::f32_queries;
constexpr int warp_queries = block_queries / (threads / warp_size);
constexpr int lane_cols = AttentionArguments::max_head_size / warp_size;

using Tile = AttentionTile;

// Copies 32 rows of one head, starting at row `first` of the sequence, to shared memory. Rows from `count` on become
// zeros.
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

  // Folds 32 keys into the online softmax. Each lane passes the score of its own key, and keys from `visible_keys` on
  // are masked.
  PINNA_INLINE void absorb(float score, int visible_keys, const Tile& values, int size) {
    if (lane_index() >= visible_keys) score = -INFINITY;
    const float max = Max{}(total.max, reduce_lanes(score, Max{}));
    const float weight = rescale_sum({score, 1}, max);
    const float rescale = rescale_sum({total.max, 1}, max);
    total = {max, total.sum * rescale + reduce_lanes(weight, Sum{})};
    float tile_out[lane_cols] = {};
    for (int key = 0; key < min(visible_keys, warp_size); ++key) {
      const float key_weight = __shfl_sync(whole_warp, weight, key);
#pragma unroll
      for (int i = 0; i < lane_cols; ++i) {
        if (i * warp_size < size) tile_out[i] += key_weight * values[key][i * warp_size + lane_index()];
      }
    }
#pragma unroll
    for (int i = 0; i < lane_cols; ++i) out[i] = out[i] * rescale + tile_out[i];
  }
};

}  // namespace

PINNA_KERNEL(threads) attention(const AttentionArguments op) {
  auto& [q, k, v] = *reinterpret_cast<AttentionTiles*>(dynamic_shared());
  pdl_launch_and_wait();
  const int query_tiles = (op.queries + block_queries - 1) / block_queries;
  const int64_t sequence = blockIdx.x / query_tiles;
  const int first_query = blockIdx.x % query_tiles * block_queries;
  const int head = blockIdx.y;
  const int own = warp_index() * warp_queries;
  stage(q, op.q, sequence, first_query, op.queries, head, op.head_size);

  Query queries[warp_queries];
  for (int first_key = 0; first_key < min(op.keys, first_query + block_queries + op.causal_offset);
       first_key += warp_size) {
    __syncthreads();
    stage(k, op.k, sequence, first_key, op.keys, head, op.head_size);
    stage(v, op.v, sequence, first_key, op.keys, head, op.head_size);
    __syncthreads();
    float scores[warp_queries] = {};
#pragma unroll 4
    for (int col = 0; col < op.head_size; ++col) {
#pragma unroll
      for (int i = 0; i < warp_queries; ++i) scores[i] += q[own + i][col] * k[lane_index()][col];
    }
#pragma unroll
    for (int i = 0; i < warp_queries; ++i) {
      queries[i].absorb(scores[i] * op.scale, min(op.keys, first_query + own + i + op.causal_offset + 1) - first_key, v,
                        op.head_size);
    }
  }

#pragma unroll
  for (int i = 0; i < warp_queries * lane_cols; ++i) {
    const Query& query = queries[i / lane_cols];
    const int row = first_query + own + i / lane_cols;
    const int col = i % lane_cols * warp_size + lane_index();
    if (row >= op.queries || col >= op.head_size) continue;
    store(op.out, sequence * op.queries + row, head * op.head_size + col, query.out[i % lane_cols] / query.total.sum);
  }
}

}  // namespace pinna::cuda
