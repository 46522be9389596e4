// FlashAttention on mma.sync, for f16 heads of 64 values. A block takes 128 queries of one head and each warp 32 of
// them, so that each ldmatrix of K or V feeds four mma.sync instructions. K and V arrive in double-buffered tiles of 64
// keys. The tensor cores and the exponentials bound it together.
#include "backends/cuda/kernels/online_softmax.cuh"

namespace pinna::cuda {
namespace {

constexpr int groups = 2;  // the groups of 16 queries in a warp
constexpr int block_queries = AttentionArguments::mma_queries;
constexpr int threads = block_queries / (groups * 16) * warp_size;
constexpr int tile_keys = 64;

struct Stage {
  char keys[tile_keys * tile_row_bytes];
  char values[tile_keys * tile_row_bytes];
};

PINNA_INLINE void start_tile(char* tile, const __half* rows, int64_t stride, int first, int count) {
  const int piece = threadIdx.x % 8;
#pragma unroll
  for (int pass = 0; pass < tile_keys * 8 / threads; ++pass) {
    const int row = pass * (threads / 8) + threadIdx.x / 8;
    cp_async(tile + swizzled(row, piece), rows + min(first + row, count - 1) * stride + piece * 8, first + row < count);
  }
}

}  // namespace

PINNA_KERNEL(threads, 2) attention_mma(const AttentionArguments op) {
  __shared__ __align__(128) Stage stages[2];
  pdl_launch_and_wait();
  const int query_tiles = (op.queries + block_queries - 1) / block_queries;
  const int64_t sequence = blockIdx.x / query_tiles;
  const int first_query = blockIdx.x % query_tiles * block_queries;
  const int own = first_query + warp_index() * groups * 16;
  const int keys = min(length_of(op.lengths, sequence, op.keys), first_query + block_queries + op.causal_offset);
  const auto head_of = [&](const View& view, int rows) {
    return row_of<__half>(view, sequence * rows) + blockIdx.y * head_size;
  };
  const auto start_stage = [&](int first_key) {
    Stage& stage = stages[first_key / tile_keys % 2];
    start_tile(stage.keys, head_of(op.k, op.keys), op.k.stride, first_key, keys);
    start_tile(stage.values, head_of(op.v, op.keys), op.v.stride, first_key, keys);
    cp_async_commit();
  };

  if (keys > 0) start_stage(0);
  WarpAttention<groups> warp;

#pragma unroll
  for (int group = 0; group < groups; ++group)
    load_queries(warp.q[group], head_of(op.q, op.queries), op.q.stride, own + group * 16, op.queries);
  for (int first_key = 0; first_key < keys; first_key += tile_keys) {
    cp_async_wait();
    __syncthreads();
    if (first_key + tile_keys < keys) start_stage(first_key + tile_keys);
    const auto visible_keys = [&](int query) { return min(keys, query + op.causal_offset + 1) - first_key; };
    const Stage& stage = stages[first_key / tile_keys % 2];
    warp.absorb<tile_keys>(stage.keys, stage.values, op.scale, [&](int group, auto& scores) {
      const int query = own + group * 16 + fragment_row();
      if (visible_keys(own) < tile_keys) mask_keys(scores, visible_keys(query), visible_keys(query + 8));
    });
  }
#pragma unroll
  for (int group = 0; group < groups; ++group) {
    warp.softmax[group].store(head_of(op.out, op.queries), op.out.stride, own + group * 16, op.queries);
  }
}

}  // namespace pinna::cuda
