// FlashAttention on wgmma with Transformer-XL's relative positions, for f16 heads of 128 values. A block has one or two
// warpgroups of 64 queries each, which share the tiles of 64 keys, values and positions that TMA loads.
//
// 64 queries lie at 127 distances from 64 keys, which is two tiles of positions, and the second is the next step's
// first. So each step multiplies the queries by one tile of positions, and a ShiftBuffer aligns the products.
//
// So that a single clip can fill the GPU, the two blocks of a cluster may split the keys, and the first then merges the
// results. The latency of a warp's instructions bounds the kernel, as registers allow only two warps on a scheduler.
#include "backends/cuda/kernels/attention_mask.cuh"
#include "backends/cuda/kernels/online_softmax.cuh"
#include "backends/cuda/kernels/position_bias.cuh"
#include "backends/cuda/kernels/shift_buffer.cuh"
#include "backends/cuda/kernels/wgmma.cuh"

namespace pinna::cuda {
namespace {

using Arguments = RelativeAttentionArguments;
using Memory = RelativeAttentionMemory<Mbarrier>;
constexpr int size = Arguments::head_size;
constexpr int tile_rows = Arguments::tile_rows;
constexpr int parts = size / tile_k;

using Queries = uint4[size / 16];
using Scores = ShiftBuffer::Scores;

PINNA_INLINE Memory& memory() { return *reinterpret_cast<Memory*>(dynamic_shared()); }

// One operand's tiles, which take turns in the `Slots` slots from `FirstSlot` on.
template <int FirstSlot, int Slots>
struct TileRing {
  const TensorMap& map;
  TmaCoordinates origin;
  int count;

  PINNA_INLINE static int slot(unsigned tile) { return FirstSlot + tile % Slots; }
  PINNA_INLINE static int parity(unsigned tile) { return tile / Slots % 2; }

  // Starts to load a tile, if there is one with this number, once all warps have released its slot.
  PINNA_INLINE void load(int tile) const {
    if (tile < count && elect_one()) {
      Mbarrier& full = memory().full[slot(tile)];
      memory().empty[slot(tile)].wait(parity(tile) ^ 1);
      full.arrive_expect_tx(sizeof(Memory::Tile));
#pragma unroll
      for (int part = 0; part < parts; ++part) {
        tma_load(memory().tiles[slot(tile)][part], map,
                 {origin.col + part * tile_k, origin.row + tile * tile_rows, origin.sequence}, full);
      }
    }
    __syncwarp();
  }

  PINNA_INLINE void load_range(int first, int end) const {
#pragma unroll 1
    for (int tile = first; tile < end; ++tile) load(tile);
  }

  PINNA_INLINE static Memory::Tile& wait(int tile) {
    memory().full[slot(tile)].wait(parity(tile));
    return memory().tiles[slot(tile)];
  }

  PINNA_INLINE static void release(int tile) {
    if (lane_index() == 0) memory().empty[slot(tile)].arrive();
  }
};

// Starts scores = q tile^T.
PINNA_INLINE void start_scores(Scores& scores, const Queries& q, const Memory::Tile& tile) {
  wgmma_fence();
#pragma unroll
  for (int i = 0; i < size / 16; ++i)
    wgmma<false>(scores, q[i], matrix_descriptor(tile[i / head_steps]) + 2 * (i % head_steps), i > 0);
  wgmma_commit();
}

// The queries and keys of one block.
struct BlockRange {
  int first_query;
  int warpgroups;  // Only those that have queries count.
  int split;
  int first_key;
  int keys;   // Padding does not count.
  int steps;  // There is one even without keys.

  PINNA_INLINE explicit BlockRange(const Arguments& op) {
    const int block_warpgroups = blockDim.x / warpgroup_size;
    first_query = blockIdx.x / op.splits * block_warpgroups * warpgroup_rows;
    warpgroups = min(block_warpgroups, (op.shape.queries - first_query + warpgroup_rows - 1) / warpgroup_rows);
    split = blockIdx.x % op.splits;
    const int length = __shfl_sync(whole_warp, length_of(op.shape.lengths, blockIdx.z, op.shape.keys), 0);
    const int split_keys = (length + op.splits * tile_rows - 1) / (op.splits * tile_rows) * tile_rows;
    first_key = split * split_keys;
    keys = max(min(length - first_key, split_keys), 0);
    steps = max((keys + tile_rows - 1) / tile_rows, 1);
  }
};

class RelativeAttention {
 public:
  // This runs before pdl_wait().
  PINNA_INLINE RelativeAttention(const Arguments& op, const BlockRange& block, int warp)
      : op_(op),
        block_(block),
        warp_(warp),
        first_query_(block.first_query + warp * mma_m),
        first_position_tile_(block.warpgroups - 1 - warp / warpgroup_warps),
        keys_{op.k, {head_col(), block.first_key, static_cast<int>(blockIdx.z)}, block.steps},
        values_{op.v, keys_.origin, block.steps},
        positions_{op.positions,
                   {head_col(),
                    position_row(op.shape, block.first_query + block.warpgroups * warpgroup_rows - 1, block.first_key)},
                   block.steps + block.warpgroups},
        shifted_(memory().position_scores[warp], warp) {}

  PINNA_INLINE void run() {
    start_loads();
    score_first_step();
    for (int step = 0; step < block_.steps; ++step) run_step(step);
    if (block_.split > 0) return send_results();
    if (op_.splits > 1) merge_received_results();
    store_results();
  }

 private:
  // Each ring has a warp that fills it.
  enum LoadingWarp { keys_warp, values_warp, positions_warp };

  PINNA_INLINE static int head_col() { return blockIdx.y * size; }

  // The warp's queries and its results pass through its shift buffer, in swizzled parts of 64 columns.
  PINNA_INLINE char* staged_part(int part) const { return shifted_.start() + part * mma_m * tile_row_bytes; }

  PINNA_INLINE void start_loads() {
    if (warp_ == positions_warp) positions_.load_range(0, Memory::position_slots);
    const PositionBias<size> bias(op_.position_bias, blockIdx.y, size);
    pdl_wait();
    start_queries();
    if (warp_ == keys_warp) keys_.load_range(0, Memory::kv_slots - 1);
    if (warp_ == values_warp) values_.load(0);
    cp_async_wait();
    __syncwarp();
#pragma unroll
    for (int i = 0; i < size / 16; ++i) q_[i] = load_a_fragment(staged_part(i / head_steps), 0, i % head_steps);
    bias.add(q_, biased_q_);
  }

  PINNA_INLINE void start_queries() const {
    constexpr int row_pieces = size / 8;
    const AttentionArguments& shape = op_.shape;
    const int piece = lane_index() % row_pieces;
    const __half* rows = row_of<__half>(shape.q, int64_t{blockIdx.z} * shape.queries) + head_col() + piece * 8;
#pragma unroll
    for (int first = 0; first < mma_m; first += warp_size / row_pieces) {
      const int row = first + lane_index() / row_pieces;
      cp_async(staged_part(piece / 8) + swizzled(row, piece % 8),
               rows + min(first_query_ + row, shape.queries - 1) * shape.q.stride);
    }
    cp_async_commit();
  }

  PINNA_INLINE void score_first_step() {
    start_scores(products_, biased_q_, positions_.wait(first_position_tile_));
    start_scores(scores_, biased_q_, positions_.wait(first_position_tile_ + 1));
    wgmma_wait<1>();
    fence_accumulators(products_);
    shifted_.store(products_, 0);
    wgmma_wait();
    fence_accumulators(scores_);
    shifted_.store(scores_, 1);
    start_scores(scores_, q_, keys_.wait(0));
    // A warp waits even for the tile that it skips, since a wait tells a slot's turns apart only by their parity.
    if (first_position_tile_ > 0) {
      positions_.wait(0);
      positions_.release(0);
    }
    positions_.release(first_position_tile_);
    positions_.release(first_position_tile_ + 1);
    if (warp_ == positions_warp) positions_.load(Memory::position_slots);
    wgmma_wait();
    fence_accumulators(scores_);
  }

  // A step's scores are ready on entry, and it leaves those of the next. The last step scores its own tiles again,
  // because the compiler would serialise every wgmma if one lay behind a branch.
  PINNA_INLINE void run_step(int step) {
    const int next = min(step + 1, block_.steps - 1);
    start_scores(products_, biased_q_, positions_.wait(first_position_tile_ + next + 1));
    keys_.release(step);
    refill(step);
    shifted_.add_to(scores_, step);
    if (const int real_keys = block_.keys - step * tile_rows; real_keys < tile_rows) hide_padding(step, real_keys);
    softmax_.apply(softmax_.update_softmax(scores_, op_.shape.scale));
    wgmma_wait();
    fence_accumulators(products_);
    if (next > step) positions_.release(first_position_tile_ + next + 1);

    start_values(values_.wait(step));
    start_scores(scores_, q_, keys_.wait(next));
    if (next > step) shifted_.store(products_, next + 1);
    wgmma_wait();
    fence_accumulators(softmax_.out);
    fence_accumulators(scores_);
    values_.release(step);
  }

  // Refills slots that the previous step has released.
  PINNA_INLINE void refill(int step) const {
    if (warp_ == keys_warp) keys_.load(step + Memory::kv_slots - 1);
    if (warp_ == values_warp) values_.load(step + Memory::kv_slots - 2);
    if (warp_ == positions_warp) positions_.load(step + Memory::position_slots + 1);
  }

  // A probability of 0 does not hide values that are NaN, so the block also clears those, unless TMA has done so.
  PINNA_INLINE void hide_padding(int step, int real_keys) {
    mask_keys(scores_, real_keys, real_keys);
    if (block_.first_key + step * tile_rows + real_keys >= op_.shape.keys) return;
    constexpr int row_pieces = tile_row_bytes / sizeof(uint4);
    const int threads = block_.warpgroups * warpgroup_size;
    Memory::Tile& tile = values_.wait(step);
#pragma unroll 1
    for (int i = real_keys * row_pieces + threadIdx.x; i < tile_rows * row_pieces; i += threads) {
      for (auto& part : tile) reinterpret_cast<uint4*>(part)[i] = {};
    }
    fence_async_proxy();
    asm volatile("bar.sync 1, %0;" ::"r"(threads) : "memory");
  }

  // Starts O += P V, with the probabilities that are in `scores_`.
  PINNA_INLINE void start_values(const Memory::Tile& tile) {
    uint4 probabilities[tile_rows / 16];
#pragma unroll
    for (int i = 0; i < tile_rows / 16; ++i) probabilities[i] = pack_fragments(scores_[2 * i], scores_[2 * i + 1]);
    fence_accumulators(softmax_.out);
    wgmma_fence();
#pragma unroll
    for (int i = 0; i < tile_rows / 16 * parts; ++i) {
      wgmma<true>(reinterpret_cast<Scores*>(softmax_.out)[i % parts], probabilities[i / parts],
                  matrix_descriptor(tile[i % parts]) + i / parts * tile_row_bytes, true);
    }
    wgmma_commit();
  }

  // Each lane passes its results to the same lane of the cluster's first block.
  PINNA_INLINE float4* received_fragment(int index) const {
    return reinterpret_cast<float4*>(memory().position_scores[warpgroup_warps + warp_]) + index * warp_size +
           lane_index();
  }
  PINNA_INLINE static float4* received_totals() {
    return reinterpret_cast<float4*>(memory().received_totals[threadIdx.x]);
  }

  PINNA_INLINE void send_results() const {
    const auto& out = softmax_.out;
#pragma unroll
    for (int i = 0; i < size / 8; ++i)
      send_to_first_block(received_fragment(i), {out[i][0], out[i][1], out[i][2], out[i][3]}, memory().received);
    send_to_first_block(received_totals(), softmax_.totals(), memory().received);
  }

  PINNA_INLINE void merge_received_results() {
    if (threadIdx.x == 0) memory().received.arrive_expect_tx(warpgroup_size * (sizeof(softmax_.out) + sizeof(float4)));
    memory().received.wait(0);
    softmax_.merge(*received_totals(), [&](int i) { return *received_fragment(i); });
  }

  PINNA_INLINE void store_results() {
    softmax_.normalise();
    __syncwarp();
#pragma unroll
    for (int pair = 0; pair < size / 16; ++pair) {
      stmatrix(staged_part(pair / head_steps) + swizzled(lane_index() % 16, pair % head_steps * 2 + lane_index() / 16),
               pack_fragments(softmax_.out[2 * pair], softmax_.out[2 * pair + 1]));
    }
    fence_async_proxy();
    __syncwarp();
    if (!elect_one()) return;
    for (int part = 0; part < parts; ++part)
      tma_store(op_.out, {head_col() + part * tile_k, first_query_, static_cast<int>(blockIdx.z)}, staged_part(part));
    tma_store_wait();
  }

  const Arguments& op_;
  const BlockRange block_;
  const int warp_;
  const int first_query_;  // of the warp
  // Positions start at the distance from the block's last query to its first key, so earlier queries begin later.
  const int first_position_tile_;
  const TileRing<0, Memory::kv_slots> keys_;
  const TileRing<Memory::kv_slots, Memory::kv_slots> values_;
  const TileRing<2 * Memory::kv_slots, Memory::position_slots> positions_;
  const ShiftBuffer shifted_;
  Queries q_;
  Queries biased_q_;
  Scores scores_;
  Scores products_;
  OnlineSoftmax<size> softmax_;
};

}  // namespace

PINNA_KERNEL(Arguments::max_warpgroups* warpgroup_size, 1) attention_relative(const __grid_constant__ Arguments op) {
  pdl_launch_dependents();
  const int warp = warp_index();
  if (threadIdx.x == warp_size) {
    for (const TensorMap* map : {&op.positions, &op.k, &op.v, &op.out}) prefetch_tensor_map(*map);
  }
  const BlockRange block(op);
  if (threadIdx.x < Memory::slots) {
    memory().full[threadIdx.x].initialise(1);
    memory().empty[threadIdx.x].initialise(block.warpgroups * warpgroup_warps);
    if (threadIdx.x == 0) memory().received.initialise(1);
    fence_barrier_init();
  }
  __syncthreads();
  if (op.splits > 1) cluster_sync_relaxed();
  if (warp < block.warpgroups * warpgroup_warps) RelativeAttention(op, block, warp).run();
}

}  // namespace pinna::cuda
