// Flash attention on wgmma, for f16 heads of 64 without a mask. A block is up to four warpgroups of 64 queries each,
// which share a ring of 128-key tiles. They drift apart, so one's exponentials overlap another's products. Bound by
// those two, which take equally long.
#include "backends/cuda/kernels/online_softmax.cuh"
#include "backends/cuda/kernels/warpgroup.cuh"

namespace pinna::cuda {
namespace {

using Arguments = HopperAttentionArguments;
constexpr int tile_keys = Arguments::tile_keys;
constexpr int stages = Arguments::stages;
// A stage is refilled two tiles after its use, so the thread that does it seldom waits for a slower warpgroup.
constexpr int tiles_ahead = stages - 2;

struct Shared {
  char queries[Arguments::max_warpgroups][warpgroup_tile_bytes];
  char keys[stages][tile_keys * tile_row_bytes];
  char values[stages][tile_keys * tile_row_bytes];
  Barrier full[stages];
  Barrier free[stages];
};

// The first tile brings the queries with it.
PINNA_INLINE void start_tile(const Arguments& op, Shared& shared, Corner queries, int tile) {
  const int stage = tile % stages;
  const Corner keys{queries.col, tile * tile_keys, queries.sequence};
  const int query_bytes = tile == 0 ? blockDim.x / warpgroup_size * warpgroup_tile_bytes : 0;
  shared.free[stage].await((tile / stages + 1) % 2);
  shared.full[stage].arrive_expecting(2 * tile_keys * tile_row_bytes + query_bytes);
  if (tile == 0) start_tile_load(shared.queries, op.q, queries, shared.full[stage]);
  start_tile_load(shared.keys[stage], op.k, keys, shared.full[stage]);
  start_tile_load(shared.values[stage], op.v, keys, shared.full[stage]);
}

PINNA_INLINE void absorb(OnlineSoftmax& softmax, const char* queries, const char* keys, const char* values, int seen,
                         float scale) {
  float scores[tile_keys / 8][4];
  start_tile_product(scores, queries, keys, false);
  await_products();
  pin(scores);
  if (seen < tile_keys) hide_keys(scores, seen, seen);
  softmax.weigh(scores, scale);

  uint4 weights[tile_keys / 16];
#pragma unroll
  for (int step = 0; step < tile_keys / 16; ++step)
    weights[step] = pack_fragments(scores[2 * step], scores[2 * step + 1]);
  pin(softmax.out);
  open_products();
#pragma unroll
  for (int step = 0; step < tile_keys / 16; ++step) {
    start_transposed_product(softmax.out, weights[step], describe_tile(values) + step * tile_row_bytes);
  }
  close_products();
  await_products();
  pin(softmax.out);
}

}  // namespace

PINNA_KERNEL(Arguments::max_warpgroups* warpgroup_size, 1) attention_hopper(const __grid_constant__ Arguments op) {
  Shared& shared = *reinterpret_cast<Shared*>(dynamic_shared());
  const AttentionArguments& shape = op.shape;
  release_next_kernel();
  if (threadIdx.x == 0) {
    prefetch_map(op.q);
    prefetch_map(op.k);
    prefetch_map(op.v);
    for (Barrier& barrier : shared.full) barrier.initialise(1);
    for (Barrier& barrier : shared.free) barrier.initialise(blockDim.x / warp_size);
    publish_barriers();
  }
  __syncthreads();
  const int block_queries = blockDim.x / warpgroup_size * warpgroup_rows;
  const int query_tiles = (shape.queries + block_queries - 1) / block_queries;
  const Corner corner{static_cast<int>(blockIdx.y * head_size),
                      static_cast<int>(blockIdx.x % query_tiles * block_queries),
                      static_cast<int>(blockIdx.x / query_tiles)};
  const int tiles = (shape.keys + tile_keys - 1) / tile_keys;
  const int warp = warp_index();
  await_earlier_kernels();

  for (int tile = 0; threadIdx.x == 0 && tile < min(tiles_ahead, tiles); ++tile) start_tile(op, shared, corner, tile);
  OnlineSoftmax softmax;
  for (int tile = 0; tile < tiles; ++tile) {
    if (threadIdx.x == 0 && tile + tiles_ahead < tiles) start_tile(op, shared, corner, tile + tiles_ahead);
    __syncwarp();
    const int stage = tile % stages;
    shared.full[stage].await(tile / stages % 2);
    absorb(softmax, shared.queries[warp / warpgroup_warps], shared.keys[stage], shared.values[stage],
           shape.keys - tile * tile_keys, shape.scale);
    if (lane_index() == 0) shared.free[stage].arrive();
  }
  softmax.store(row_of<__half>(shape.out, int64_t{corner.sequence} * shape.queries) + corner.col, shape.out.stride,
                corner.row + warp * 16, shape.queries);
}

}  // namespace pinna::cuda
