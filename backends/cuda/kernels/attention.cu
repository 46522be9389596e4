// The attention kernel of `exact`, which computes in f32 and takes any element type, head size and option. A block
// takes 32 queries of one head, 4 for each warp, and walks over the keys 32 at a time with an online softmax. Each lane
// scores one key and then accumulates its own columns of V. Shared-memory bandwidth bounds it.
#include "backends/cuda/kernels/attention_mask.cuh"

namespace pinna::cuda {
namespace {

using Arguments = GeneralAttentionArguments;
constexpr int threads = Arguments::f32_threads;
constexpr int block_queries = Arguments::f32_queries;
constexpr int warp_queries = block_queries / (threads / warp_size);
constexpr int lane_cols = Arguments::max_head_size / warp_size;

using Tile = AttentionTile;

// Copies 32 rows of the block's head, from row `first` of a sequence on, to shared memory. Rows that are not `wanted`
// become zeros.
PINNA_INLINE void stage(Tile& tile, const View& view, int64_t sequence_start, int first, KeyRange wanted, int size) {
  for (int index = threadIdx.x; index < warp_size * size; index += threads) {
    const int row = index / size;
    const int col = index % size;
    tile[row][col] = wanted.has(first + row) ? load(view, sequence_start + first + row, blockIdx.y * size + col) : 0;
  }
}

struct Query {
  KeyRange seen;
  LogSum total{-INFINITY, 0};
  float out[lane_cols] = {};

  // Folds 32 keys into the online softmax. Each lane passes the score of its own key.
  PINNA_INLINE void absorb(float score, int first_key, const Tile& values, int size) {
    if (!seen.has(first_key + lane_index())) score = -INFINITY;
    const float max = Max{}(total.max, reduce_lanes(score, Max{}));
    const float weight = rescale_sum({score, 1}, max);
    const float rescale = rescale_sum({total.max, 1}, max);
    total = {max, total.sum * rescale + reduce_lanes(weight, Sum{})};
    float tile_out[lane_cols] = {};
    for (int key = ::max(seen.first - first_key, 0); key < min(seen.end - first_key, warp_size); ++key) {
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

// Adds the relative positions' term to the scores of the warp's queries. The 63 distances between the block's queries
// and 32 keys borrow the tiles of K and V.
PINNA_INLINE void add_position_scores(const Arguments& op, AttentionTiles& tiles, int first_query, int first_key,
                                      float (&scores)[warp_queries]) {
  const AttentionArguments& shape = op.shape;
  const int first_row = position_row(shape, first_query + block_queries - 1, first_key);
  const KeyRange all_rows{0, 2 * shape.keys - 1};
  __syncthreads();
  stage(tiles[1], op.positions, 0, first_row, all_rows, shape.head_size);
  stage(tiles[2], op.positions, 0, first_row + warp_size, all_rows, shape.head_size);
  __syncthreads();
  const int own = warp_index() * warp_queries;
  for (int col = 0; col < shape.head_size; ++col) {
    const float bias = op.position_bias != nullptr ? op.position_bias[blockIdx.y * shape.head_size + col] : 0;
#pragma unroll
    for (int i = 0; i < warp_queries; ++i) {
      const int row = block_queries - 1 - (own + i) + lane_index();
      scores[i] += (tiles[0][own + i][col] + bias) * tiles[1 + row / warp_size][row % warp_size][col];
    }
  }
}

}  // namespace

PINNA_KERNEL(threads) attention(const __grid_constant__ Arguments op) {
  const AttentionArguments& shape = op.shape;
  auto& tiles = *reinterpret_cast<AttentionTiles*>(dynamic_shared());
  auto& [q, k, v] = tiles;
  pdl_launch_and_wait();
  const int query_tiles = (shape.queries + block_queries - 1) / block_queries;
  const int64_t sequence = blockIdx.x / query_tiles;
  const int first_query = blockIdx.x % query_tiles * block_queries;
  const int own = warp_index() * warp_queries;
  stage(q, shape.q, sequence * shape.queries, first_query, {0, shape.queries}, shape.head_size);

  const AttentionMask mask(op, sequence);
  Query queries[warp_queries];
#pragma unroll
  for (int i = 0; i < warp_queries; ++i) queries[i].seen = mask.seen_by(first_query + own + i);
  // Tiles start at multiples of 32 keys, so that a query's order of summation does not depend on its block.
  const KeyRange keys = mask.seen_by_any(first_query, block_queries);
  for (int first_key = keys.first / warp_size * warp_size; first_key < keys.end; first_key += warp_size) {
    float position_scores[warp_queries] = {};
    if (op.positions.data != nullptr) add_position_scores(op, tiles, first_query, first_key, position_scores);
    __syncthreads();
    stage(k, shape.k, sequence * shape.keys, first_key, keys, shape.head_size);
    stage(v, shape.v, sequence * shape.keys, first_key, keys, shape.head_size);
    __syncthreads();
    float scores[warp_queries] = {};
#pragma unroll 4
    for (int col = 0; col < shape.head_size; ++col) {
#pragma unroll
      for (int i = 0; i < warp_queries; ++i) scores[i] += q[own + i][col] * k[lane_index()][col];
    }
#pragma unroll
    for (int i = 0; i < warp_queries; ++i) {
      float score = (scores[i] + position_scores[i]) * shape.scale;
      if (op.bias.data != nullptr) score += bias_of(op, blockIdx.y, first_query + own + i, first_key + lane_index());
      queries[i].absorb(score, first_key, v, shape.head_size);
    }
  }

#pragma unroll
  for (int i = 0; i < warp_queries * lane_cols; ++i) {
    const Query& query = queries[i / lane_cols];
    const int row = first_query + own + i / lane_cols;
    const int col = i % lane_cols * warp_size + lane_index();
    if (row >= shape.queries || col >= shape.head_size) continue;
    store(shape.out, sequence * shape.queries + row, blockIdx.y * shape.head_size + col,
          query.total.sum == 0 ? 0 : query.out[i % lane_cols] / query.total.sum);
  }
}

}  // namespace pinna::cuda
