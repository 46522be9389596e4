// FlashAttention on wgmma, for f16 heads of 64 values without a causal mask. A block has up to four warpgroups of 64
// queries each. They share a pipeline of 128-key tiles that TMA fills, and process each tile in two halves: while a
// warpgroup computes the softmax of one half, the tensor cores multiply the previous half's probabilities by V. The
// exponentials and the matrix multiplies take equally long, and bound it together.
#include "backends/cuda/kernels/online_softmax.cuh"
#include "backends/cuda/kernels/wgmma.cuh"

namespace pinna::cuda {
namespace {

using Arguments = HopperAttentionArguments;
constexpr int tile_keys = Arguments::tile_keys;
constexpr int half_tile_keys = tile_keys / 2;
constexpr int stages = Arguments::stages;
// TMA loads this many tiles ahead, which is less than the pipeline could hold. A stage is thus refilled well after its
// last use, so the warp that refills it seldom waits for a slower warpgroup.
constexpr int tiles_ahead = stages - 2;

struct KvPipeline : HopperAttentionMemory<Mbarrier> {
  PINNA_INLINE void start_tile(const Arguments& op, TmaCoordinates head, unsigned tile) {
    const int stage = tile % stages;
    head.row = tile * tile_keys;
    empty[stage].wait((tile / stages + 1) % 2);
    full[stage].arrive_expect_tx(2 * tile_keys * tile_row_bytes);
    tma_load(keys[2 * stage], op.k, head, full[stage]);
    tma_load(values[2 * stage], op.v, head, full[stage]);
  }

  PINNA_INLINE void wait_for_half_tile(unsigned half_tile) {
    if (half_tile % 2 == 0) full[half_tile / 2 % stages].wait(half_tile / 2 / stages % 2);
  }

  PINNA_INLINE void release_half_tile(unsigned half_tile) {
    if (half_tile % 2 == 1 && lane_index() == 0) empty[half_tile / 2 % stages].arrive();
  }

  // Padding has a probability of 0, but may hold NaN, so the whole block clears its values, from row `first` on.
  PINNA_INLINE void clear_values(unsigned half_tile, int first) {
    constexpr int row_pieces = tile_row_bytes / sizeof(uint4);
    auto* pieces = reinterpret_cast<uint4*>(values[half_tile % (2 * stages)]);
    for (int i = first * row_pieces + threadIdx.x; i < half_tile_keys * row_pieces; i += blockDim.x) pieces[i] = {};
    fence_async_proxy();
    __syncthreads();
  }
};

class Queries {
 public:
  uint4 q[head_steps];
  OnlineSoftmax<> softmax;

  // Starts S = Q K^T for one half tile.
  PINNA_INLINE void start_scores(const KvPipeline& pipeline, unsigned half_tile) {
    const uint64_t keys = matrix_descriptor(pipeline.keys[half_tile % (2 * stages)]);
    wgmma_fence();
#pragma unroll
    for (int step = 0; step < head_steps; ++step) wgmma<false>(scores_, q[step], keys + 2 * step, step > 0);
    wgmma_commit();
  }

  // Starts O += P V, with the probabilities that update_softmax left.
  PINNA_INLINE void start_values(const KvPipeline& pipeline, unsigned half_tile) {
    const uint64_t values = matrix_descriptor(pipeline.values[half_tile % (2 * stages)]);
    fence_accumulators(softmax.out);
    wgmma_fence();
#pragma unroll
    for (int step = 0; step < half_tile_keys / 16; ++step)
      wgmma<true>(softmax.out, probabilities_[step], values + step * tile_row_bytes, true);
    wgmma_commit();
  }

  // Waits for the scores and turns them into probabilities. `Pending` is 1 if start_values was called after
  // start_scores, so that it can still run meanwhile. Every wgmma has finished on return.
  template <int Pending>
  PINNA_INLINE void update_softmax(int visible_keys, float scale) {
    wgmma_wait<Pending>();
    fence_accumulators(scores_);
    if (visible_keys < half_tile_keys) mask_keys(scores_, visible_keys, visible_keys);
    const OnlineSoftmax<>::Rescale rescale = softmax.update_softmax(scores_, scale);
    fence_accumulators(scores_);
    wgmma_wait();
    fence_accumulators(softmax.out);
    softmax.apply(rescale);
#pragma unroll
    for (int step = 0; step < half_tile_keys / 16; ++step)
      probabilities_[step] = pack_fragments(scores_[2 * step], scores_[2 * step + 1]);
  }

 private:
  float scores_[half_tile_keys / 8][4];
  uint4 probabilities_[half_tile_keys / 16];
};

}  // namespace

PINNA_KERNEL(Arguments::max_warpgroups* warpgroup_size, 1) attention_hopper(const __grid_constant__ Arguments op) {
  KvPipeline& pipeline = *reinterpret_cast<KvPipeline*>(dynamic_shared());
  const AttentionArguments& shape = op.shape;
  pdl_launch_dependents();
  const int warp = warp_index();
  const int warps = blockDim.x / warp_size;
  if (threadIdx.x == 0) {
    prefetch_tensor_map(op.k);
    prefetch_tensor_map(op.v);
    for (Mbarrier& barrier : pipeline.full) barrier.initialise(1);
    for (Mbarrier& barrier : pipeline.empty) barrier.initialise(warps);
    fence_barrier_init();
  }
  __syncthreads();
  const TmaCoordinates head{static_cast<int>(blockIdx.y * head_size), 0, static_cast<int>(blockIdx.z)};
  const int first_query = (blockIdx.x * warps + warp) * 16;
  const auto rows_of = [&](const View& view) {
    return row_of<__half>(view, int64_t{head.sequence} * shape.queries) + head.col;
  };
  const int keys = __shfl_sync(whole_warp, length_of(shape.lengths, head.sequence, shape.keys), 0);
  // The first tile is loaded even for a sequence without keys, as the pipeline starts with it.
  const auto start_tile = [&](int tile) {
    if (tile * tile_keys < max(keys, 1) && elect_one()) pipeline.start_tile(op, head, tile);
    __syncwarp();
  };
  pdl_wait();

  if (warp < tiles_ahead) start_tile(warp);
  Queries queries;
  load_queries(queries.q, rows_of(shape.q), shape.q.stride, first_query, shape.queries);
  pipeline.wait_for_half_tile(0);
  queries.start_scores(pipeline, 0);
  queries.update_softmax<0>(keys, shape.scale);
  int half_tile = 1;
  // There is no producer warp: the warps take turns to issue the TMA load of the next tile.
  for (int next_refill = 2 * warp + 1; half_tile * half_tile_keys < keys; ++half_tile) {
    pipeline.wait_for_half_tile(half_tile);
    queries.start_scores(pipeline, half_tile);
    queries.start_values(pipeline, half_tile - 1);
    if (half_tile == next_refill) {
      start_tile(half_tile / 2 + tiles_ahead);
      next_refill += 2 * warps;
    }
    queries.update_softmax<1>(keys - half_tile * half_tile_keys, shape.scale);
    pipeline.release_half_tile(half_tile - 1);
  }
  if (keys < shape.keys) pipeline.clear_values(half_tile - 1, keys - (half_tile - 1) * half_tile_keys);
  queries.start_values(pipeline, half_tile - 1);
  wgmma_wait();
  fence_accumulators(queries.softmax.out);
  queries.softmax.store(rows_of(shape.out), shape.out.stride, first_query, shape.queries);
}

}  // namespace pinna::cuda
