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

// Copies one head's keys or values to shared memory, one tile after the other.
class TileStream {
 public:
  PINNA_INLINE TileStream(const __half* rows, int64_t stride)
      : from_(rows + own_row() * stride + piece() * 8), pass_stride_(pass_rows * stride) {}

  // The tile's rows from `count` on become zeros.
  PINNA_INLINE void start_next(char* tile, int count) {
    char* const to = tile + swizzled(own_row(), piece());
#pragma unroll
    for (int row = 0; row < tile_keys; row += pass_rows, from_ += pass_stride_)
      cp_async(to + row * tile_row_bytes, from_, row < count - own_row());
  }

 private:
  static constexpr int pass_rows = threads / 8;

  PINNA_INLINE static int own_row() { return threadIdx.x / 8; }
  PINNA_INLINE static int piece() { return threadIdx.x % 8; }

  const __half* from_;
  int64_t pass_stride_;
};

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
  TileStream key_tiles(head_of(op.k, op.keys), op.k.stride);
  TileStream value_tiles(head_of(op.v, op.keys), op.v.stride);
  const auto start_stage = [&](int first_key, Stage& stage) {
    key_tiles.start_next(stage.keys, keys - first_key);
    value_tiles.start_next(stage.values, keys - first_key);
    cp_async_commit();
  };

  if (keys > 0) start_stage(0, stages[0]);
  WarpAttention<groups> warp;

#pragma unroll
  for (int group = 0; group < groups; ++group)
    load_queries(warp.q[group], head_of(op.q, op.queries), op.q.stride, own + group * 16, op.queries);
  const auto absorb = [&](int first_key, const Stage& stage, Stage& next) {
    cp_async_wait();
    __syncthreads();
    if (first_key + tile_keys < keys) start_stage(first_key + tile_keys, next);
    const auto visible_keys = [&](int query) { return min(keys, query + op.causal_offset + 1) - first_key; };
    warp.absorb<tile_keys>(stage.keys, stage.values, op.scale, [&](int group, auto& scores) {
      const int query = own + group * 16 + fragment_row();
      if (visible_keys(own) < tile_keys) mask_keys(scores, visible_keys(query), visible_keys(query + 8));
    });
  };
  // Each turn takes both stages, so that their addresses are constants.
  for (int first_key = 0; first_key < keys; first_key += 2 * tile_keys) {
    absorb(first_key, stages[0], stages[1]);
    if (first_key + tile_keys < keys) absorb(first_key + tile_keys, stages[1], stages[0]);
  }
#pragma unroll
  for (int group = 0; group < groups; ++group) {
    warp.softmax[group].store(head_of(op.out, op.queries), op.out.stride, own + group * 16, op.queries);
  }
}

}  // namespace pinna::cuda
