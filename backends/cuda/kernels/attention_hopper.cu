// Flash attention on wgmma, for f16 heads of 64 without a mask. A block is up to four warpgroups of 64 queries each,
// which share a ring of 128-key tiles and take them 64 keys at a time: while a warpgroup works out the weights of one
// span, the tensor cores apply those of the last. Bound by the exponentials and the products, which take equally long.
#include "backends/cuda/kernels/online_softmax.cuh"
#include "backends/cuda/kernels/warpgroup.cuh"

namespace pinna::cuda {
namespace {

using Arguments = HopperAttentionArguments;
constexpr int tile_keys = Arguments::tile_keys;
constexpr int span_keys = tile_keys / 2;
constexpr int stages = Arguments::stages;
// A stage is refilled well after its use, so the warp that does it seldom waits for a slower warpgroup.
constexpr int tiles_ahead = stages - 2;

struct Ring {
  char keys[2 * stages][span_keys * tile_row_bytes];
  char values[2 * stages][span_keys * tile_row_bytes];
  Barrier full[stages];
  Barrier free[stages];

  PINNA_INLINE void start_tile(const Arguments& op, Corner head, unsigned tile) {
    const int stage = tile % stages;
    head.row = tile * tile_keys;
    free[stage].await((tile / stages + 1) % 2);
    full[stage].arrive_expecting(2 * tile_keys * tile_row_bytes);
    start_tile_load(keys[2 * stage], op.k, head, full[stage]);
    start_tile_load(values[2 * stage], op.v, head, full[stage]);
  }

  PINNA_INLINE void await_span(unsigned span) {
    if (span % 2 == 0) full[span / 2 % stages].await(span / 2 / stages % 2);
  }

  PINNA_INLINE void release_span(unsigned span) {
    if (span % 2 == 1 && lane_index() == 0) free[span / 2 % stages].arrive();
  }
};

class Queries {
 public:
  uint4 q[head_steps];
  OnlineSoftmax softmax;

  PINNA_INLINE void start_scores(const Ring& ring, unsigned span) {
    const uint64_t keys = describe_tile(ring.keys[span % (2 * stages)]);
    open_products();
#pragma unroll
    for (int step = 0; step < head_steps; ++step) start_product<false>(scores_, q[step], keys + 2 * step, step > 0);
    close_products();
  }

  PINNA_INLINE void start_values(const Ring& ring, unsigned span) {
    const uint64_t values = describe_tile(ring.values[span % (2 * stages)]);
    pin(softmax.out);
    open_products();
#pragma unroll
    for (int step = 0; step < span_keys / 16; ++step)
      start_product<true>(softmax.out, weights_[step], values + step * tile_row_bytes, true);
    close_products();
  }

  // `Pending` is 1 if start_values came after start_scores. All products have ended on return.
  template <int Pending>
  PINNA_INLINE void weigh(int seen, float scale) {
    await_products<Pending>();
    pin(scores_);
    if (seen < span_keys) hide_keys(scores_, seen, seen);
    const OnlineSoftmax::Fade fade = softmax.weigh(scores_, scale);
    pin(scores_);
    await_products();
    pin(softmax.out);
    softmax.apply(fade);
#pragma unroll
    for (int step = 0; step < span_keys / 16; ++step)
      weights_[step] = pack_fragments(scores_[2 * step], scores_[2 * step + 1]);
  }

 private:
  float scores_[span_keys / 8][4];
  uint4 weights_[span_keys / 16];
};

}  // namespace

PINNA_KERNEL(Arguments::max_warpgroups* warpgroup_size, 1) attention_hopper(const __grid_constant__ Arguments op) {
  Ring& ring = *reinterpret_cast<Ring*>(dynamic_shared());
  const AttentionArguments& shape = op.shape;
  release_next_kernel();
  const int warp = warp_index();
  const int warps = blockDim.x / warp_size;
  if (threadIdx.x == 0) {
    prefetch_map(op.k);
    prefetch_map(op.v);
    for (Barrier& barrier : ring.full) barrier.initialise(1);
    for (Barrier& barrier : ring.free) barrier.initialise(warps);
    publish_barriers();
  }
  __syncthreads();
  const Corner head{static_cast<int>(blockIdx.y * head_size), 0, static_cast<int>(blockIdx.z)};
  const int first_query = (blockIdx.x * warps + warp) * 16;
  const auto rows_of = [&](const View& view) {
    return row_of<__half>(view, int64_t{head.sequence} * shape.queries) + head.col;
  };
  const auto start_tile = [&](int tile) {
    if (tile * tile_keys < shape.keys && is_chosen_lane()) ring.start_tile(op, head, tile);
    __syncwarp();
  };
  await_earlier_kernels();

  if (warp < tiles_ahead) start_tile(warp);
  Queries queries;
  load_queries(queries.q, rows_of(shape.q), shape.q.stride, first_query, shape.queries);
  ring.await_span(0);
  queries.start_scores(ring, 0);
  queries.weigh<0>(shape.keys, shape.scale);
  int span = 1;
  // The warps take turns to refill the ring.
  for (int own_turn = 2 * warp + 1; span * span_keys < shape.keys; ++span) {
    ring.await_span(span);
    queries.start_scores(ring, span);
    queries.start_values(ring, span - 1);
    if (span == own_turn) start_tile(span / 2 + tiles_ahead), own_turn += 2 * warps;
    queries.weigh<1>(shape.keys - span * span_keys, shape.scale);
    ring.release_span(span - 1);
  }
  queries.start_values(ring, span - 1);
  await_products();
  pin(queries.softmax.out);
  queries.softmax.store(rows_of(shape.out), shape.out.stride, first_query, shape.queries);
}

}  // namespace pinna::cuda
