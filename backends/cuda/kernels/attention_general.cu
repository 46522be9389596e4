// FlashAttention on mma.sync with every option of the Attention op, for f16 heads that it pads with zeros to 64 or 128
// values. A block takes 16 queries of one head for each warp along x. So that a single clip can fill the GPU, it also
// splits the keys along y: each split walks over its own keys, 32 at a time and double-buffered, and the first split
// merges the results. L2 bandwidth bounds it for one clip, and shared-memory bandwidth for a batch.
//
// With relative positions, a warp multiplies its queries by the 47 distances that lie between them and 32 keys, and
// shifts each row of the product into place. The last 16 of these distances are the first of the next 32 keys.
#include "backends/cuda/kernels/attention_mask.cuh"
#include "backends/cuda/kernels/online_softmax.cuh"
#include "backends/cuda/kernels/position_bias.cuh"

namespace pinna::cuda {
namespace {

using Arguments = GeneralAttentionArguments;
using Memory = GeneralAttentionMemory;
constexpr int tile_keys = Arguments::tile_keys;
constexpr int key_tiles = Memory::key_tiles;
// A tile of 16 rows is stored as swizzled parts of 64 columns.
constexpr int part_bytes = mma_m * tile_row_bytes;

using Scores = float[2 * key_tiles][4];

PINNA_INLINE int split_warps() { return blockDim.x / warp_size; }

// Synchronises the threads of one split. The barriers' numbers are constants, as a variable would make each block
// reserve all 16.
PINNA_INLINE void sync_split(int split) {
  static_assert(Arguments::max_splits == 4);
  if (split == 0) asm volatile("bar.sync 1, %0;" ::"r"(blockDim.x) : "memory");
  if (split == 1) asm volatile("bar.sync 2, %0;" ::"r"(blockDim.x) : "memory");
  if (split == 2) asm volatile("bar.sync 3, %0;" ::"r"(blockDim.x) : "memory");
  if (split == 3) asm volatile("bar.sync 4, %0;" ::"r"(blockDim.x) : "memory");
}

PINNA_INLINE uint4 load_b_step(const char* tile, int step) {
  return load_b_fragments(tile + step / head_steps * part_bytes, 0, step % head_steps);
}

// One head's columns of a tensor. Rows below 0 and from `count` on read as zeros.
struct HeadRows {
  const __half* start;
  int64_t stride;
  int count;
};

// A split's tiles in shared memory, and the copies that fill them.
template <int Size, bool HasPositions>
class Tiles {
 public:
  PINNA_INLINE Tiles(int split, int head_cols)
      : start_(dynamic_shared() + split * memory().split_bytes()), has_columns_(piece() * 8 < head_cols) {}

  PINNA_INLINE static Memory memory() { return {Size, split_warps(), HasPositions}; }

  PINNA_INLINE char* keys(int step, int tile) const { return at(step % 2 * Memory::stage_tiles + tile); }
  PINNA_INLINE char* values(int step, int tile) const { return keys(step, key_tiles + tile); }
  // `slot` may lie up to one turn past the end of the ring.
  PINNA_INLINE char* positions(int slot) const { return at(2 * Memory::stage_tiles + wrapped(slot)); }
  PINNA_INLINE static int wrapped(int slot) {
    return slot - (slot >= memory().ring_tiles() ? memory().ring_tiles() : 0);
  }
  PINNA_INLINE float4* partial(int warp) const {
    return reinterpret_cast<float4*>(start_ + warp * memory().partial_bytes()) + lane_index();
  }

  // Calls copy_row(row) for each of the 16 rows of a tile of which this thread copies a piece.
  template <class CopyRow>
  PINNA_INLINE static void for_own_rows(CopyRow copy_row) {
#pragma unroll 1
    for (int row = threadIdx.x / row_pieces; row < mma_m; row += blockDim.x / row_pieces) copy_row(row);
  }

  // Starts to copy this thread's piece of row `first + row` to that row of a tile.
  PINNA_INLINE void start_piece(char* tile, const HeadRows& from, int first, int row) const {
    cp_async(tile + piece() / 8 * part_bytes + swizzled(row, piece() % 8),
             from.start + (first + row) * from.stride + piece() * 8,
             has_columns_ && static_cast<unsigned>(first + row) < from.count);
  }

 private:
  static constexpr int row_pieces = Size / 8;

  PINNA_INLINE static int piece() { return threadIdx.x % row_pieces; }
  PINNA_INLINE char* at(int tile) const { return start_ + tile * memory().tile_bytes(); }

  char* start_;
  bool has_columns_;
};

// The term that relative positions add to the scores of a warp's 16 queries.
template <int Size>
class PositionScores {
 public:
  PINNA_INLINE void set_queries(const uint4 (&q)[Size / 16], const PositionBias<Size>& bias) { bias.add(q, q_); }

  // Accumulates 16 columns of the head for one tile of distances. Tile 0 is needed only for a split's first keys.
  PINNA_INLINE void multiply(int tile, int step, const char* positions) {
    mma_pair(by_distance_, 2 * tile, q_[step], load_b_step(positions, step));
  }

  // Adds column 15 - r + j of the product's row r to the score of key j, and then moves on to the next keys. A row lies
  // within four lanes, so each lane picks the value that its neighbour needs from it, and the four rotate their values.
  PINNA_INLINE void shift_into(Scores& scores) {
    const int shift = 7 - fragment_row();
    const bool is_odd = shift % 2 == 1;
#pragma unroll
    for (int i = 0; i < 2 * key_tiles * 2; ++i) {
      const int half = i % 2;
      const int fragment = i / 2 + 1 - half;
      float received[2];
#pragma unroll
      for (int second = 0; second < 2; ++second) {
        const float sent = fragment_col() + second < shift ? by_distance_[fragment + 1][2 * half + second]
                                                           : by_distance_[fragment][2 * half + second];
        received[second] = __shfl_sync(whole_warp, sent, (fragment_col() + (second != is_odd) + shift) / 2, 4);
      }
      scores[i / 2][2 * half] += is_odd ? received[1] : received[0];
      scores[i / 2][2 * half + 1] += is_odd ? received[0] : received[1];
    }
#pragma unroll
    for (int i = 0; i < fragments * 4; ++i)
      by_distance_[i / 4][i % 4] = i < 8 ? by_distance_[fragments - 2 + i / 4][i % 4] : 0;
  }

 private:
  static constexpr int fragments = 2 * (key_tiles + 1);

  uint4 q_[Size / 16];
  float by_distance_[fragments][4] = {};
};

template <int Size, bool HasPositions>
class GeneralAttention {
 public:
  // This runs before pdl_wait().
  PINNA_INLINE explicit GeneralAttention(const Arguments& op)
      : op_(op),
        warp_(warp_index()),
        split_(__shfl_sync(whole_warp, threadIdx.y, 0)),
        tiles_(split_, op.shape.head_size) {
    const int block_queries = split_warps() * mma_m;
    const int query_tiles = (op.shape.queries + block_queries - 1) / block_queries;
    sequence_ = blockIdx.x / query_tiles;
    first_query_ = blockIdx.x % query_tiles * block_queries;
    const AttentionMask mask(op, sequence_);
    seen_[0] = mask.seen_by(own_query());
    seen_[1] = mask.seen_by(own_query() + 8);
    const KeyRange all = mask.seen_by_any(first_query_, block_queries);
    const int steps = (max(all.end - all.first, 0) + tile_keys - 1) / tile_keys;
    const auto start_of = [&](int split) {
      return all.first + steps * split / static_cast<int>(blockDim.y) * tile_keys;
    };
    keys_ = {start_of(split_), min(start_of(split_ + 1), all.end)};
    first_position_ = position_row(op.shape, first_query_ + block_queries - 1, keys_.first);
    if (HasPositions) prefetch_positions();
  }

  PINNA_INLINE void run() {
    load_queries_and_first_step();
    for (int step = 0; first_key(step) < keys_.end; ++step) {
      cp_async_wait();
      sync_split(split_);
      if (first_key(step + 1) < keys_.end) start_step(step + 1, ring_start_ + key_tiles);
      absorb(step);
      ring_start_ = tiles_.wrapped(ring_start_ + key_tiles);
    }
    if (blockDim.y > 1) merge_splits();
    if (split_ > 0) return;
    const AttentionArguments& shape = op_.shape;
    softmax_.store(head_of(shape.out, sequence_ * shape.queries), shape.out.stride, first_query_ + warp_ * mma_m,
                   shape.queries, shape.head_size);
  }

 private:
  using SplitTiles = Tiles<Size, HasPositions>;
  static constexpr int steps_of_head = Size / 16;

  // Returns the query of the lane's upper row.
  PINNA_INLINE int own_query() const { return first_query_ + warp_ * mma_m + fragment_row(); }
  PINNA_INLINE int first_key(int step) const { return keys_.first + step * tile_keys; }

  PINNA_INLINE __half* head_of(const View& view, int first_row) const {
    return row_of<__half>(view, first_row) + blockIdx.y * op_.shape.head_size;
  }
  PINNA_INLINE HeadRows key_rows(const View& view) const {
    return {head_of(view, sequence_ * op_.shape.keys), view.stride, keys_.end};
  }
  PINNA_INLINE HeadRows position_rows() const {
    return {head_of(op_.positions, 0), op_.positions.stride, 2 * op_.shape.keys - 1};
  }

  // Positions are often constants, which would come from DRAM one step at a time.
  PINNA_INLINE void prefetch_positions() const {
    const HeadRows rows = position_rows();
    const int count = min(keys_.end - keys_.first + split_warps() * mma_m, static_cast<int>(4 * blockDim.x));
    const int end = min(first_position_ + count, rows.count);
    for (int row = max(first_position_, 0) + threadIdx.x; row < end; row += blockDim.x) {
      prefetch_l2(rows.start + row * rows.stride);
      prefetch_l2(rows.start + row * rows.stride + op_.shape.head_size - 1);
    }
  }

  // Starts to copy a step's keys and values, and the distances that no earlier step has needed. `ring_start` is the
  // slot of the step's first distances.
  PINNA_INLINE void start_step(int step, int ring_start) const {
    SplitTiles::for_own_rows([&](int row) {
#pragma unroll
      for (int tile = 0; tile < key_tiles; ++tile) {
        const int first = first_key(step) + tile * mma_m;
        tiles_.start_piece(tiles_.keys(step, tile), key_rows(op_.shape.k), first, row);
        tiles_.start_piece(tiles_.values(step, tile), key_rows(op_.shape.v), first, row);
        if (!HasPositions) continue;
        const int ahead = split_warps() + tile;
        tiles_.start_piece(tiles_.positions(ring_start + ahead), position_rows(),
                           first_position_ + step * tile_keys + ahead * mma_m, row);
      }
    });
    cp_async_commit();
  }

  // The queries pass through the first split's second stage, as coalesced copies are faster than loads of fragments.
  PINNA_INLINE void load_queries_and_first_step() {
    static_assert(Arguments::max_split_warps <= Memory::stage_tiles);
    const AttentionArguments& shape = op_.shape;
    const SplitTiles first_split(0, shape.head_size);
    const HeadRows queries{head_of(shape.q, sequence_ * shape.queries), shape.q.stride, shape.queries};
    for (int tile = split_; tile < split_warps(); tile += blockDim.y) {
      SplitTiles::for_own_rows(
          [&](int row) { tiles_.start_piece(first_split.keys(1, tile), queries, first_query_ + tile * mma_m, row); });
    }
    cp_async_commit();
    const PositionBias<Size> bias(HasPositions ? op_.position_bias : nullptr, blockIdx.y, shape.head_size);
    if (keys_.first < keys_.end) {
      for (int tile = 0; HasPositions && tile < split_warps(); ++tile) {
        SplitTiles::for_own_rows([&](int row) {
          tiles_.start_piece(tiles_.positions(tile), position_rows(), first_position_ + tile * mma_m, row);
        });
      }
      start_step(0, 0);
    } else {
      cp_async_commit();
    }
    cp_async_wait<1>();
    __syncthreads();
#pragma unroll
    for (int i = 0; i < steps_of_head; ++i)
      q_[i] = load_a_fragment(first_split.keys(1, warp_) + i / head_steps * part_bytes, 0, i % head_steps);
    if constexpr (HasPositions) position_scores_.set_queries(q_, bias);
    __syncthreads();
  }

  PINNA_INLINE void multiply_keys(int step, Scores& scores) {
    // The last warp's queries are the furthest ahead of the keys, so their distances come first.
    const int own_slot = ring_start_ + split_warps() - 1 - warp_;
    if (HasPositions && step == 0) {
#pragma unroll
      for (int i = 0; i < steps_of_head; ++i) position_scores_.multiply(0, i, tiles_.positions(own_slot));
    }
#pragma unroll
    for (int i = 0; i < steps_of_head * key_tiles; ++i) {
      const int tile = i % key_tiles;
      if (HasPositions) position_scores_.multiply(tile + 1, i / key_tiles, tiles_.positions(own_slot + tile + 1));
      mma_pair(scores, 2 * tile, q_[i / key_tiles], load_b_step(tiles_.keys(step, tile), i / key_tiles));
    }
    if (HasPositions) position_scores_.shift_into(scores);
  }

  // Leaves the scores as exponents of 2.
  PINNA_INLINE void scale_and_mask(int step, Scores& scores) const {
    const auto each_score = [&](auto change) {
#pragma unroll
      for (int i = 0; i < 2 * key_tiles * 4; ++i)
        change(scores[i / 4][i % 4], i % 4 / 2, first_key(step) + fragment_col() + i / 4 * 8 + i % 2);
    };
    each_score([&](float& score, int, int) { score *= op_.shape.scale * log2_e; });
    if (op_.bias.data != nullptr) {
      each_score([&](float& score, int half, int key) {
        score += bias_of(op_, blockIdx.y, own_query() + 8 * half, key) * log2_e;
      });
    }
    if (first_key(step) >= seen_[1].first && first_key(step + 1) <= seen_[0].end) return;
    each_score([&](float& score, int half, int key) { score = seen_[half].has(key) ? score : -INFINITY; });
  }

  PINNA_INLINE void absorb(int step) {
    // The softmax multiplies by this and by log2(e), which leaves the scores as they are.
    constexpr float ln_2 = 0.6931471805599453F;
    static_assert(ln_2 * log2_e == 1);
    Scores scores = {};
    multiply_keys(step, scores);
    scale_and_mask(step, scores);
    softmax_.apply(softmax_.update_softmax(scores, ln_2));
#pragma unroll
    for (int tile = 0; tile < key_tiles; ++tile) {
      const uint4 probabilities = pack_fragments(scores[2 * tile], scores[2 * tile + 1]);
#pragma unroll
      for (int pair = 0; pair < steps_of_head; ++pair) {
        const char* part = tiles_.values(step, tile) + pair / head_steps * part_bytes;
        mma_pair(softmax_.out, 2 * pair, probabilities, load_b_fragments_transposed(part, 0, pair % head_steps));
      }
    }
  }

  // Each lane passes its results to the same lane of the first split.
  PINNA_INLINE void merge_splits() {
    constexpr int fragments = Size / 8;
    const auto& out = softmax_.out;
    if (split_ > 0) {
      sync_split(split_);
      float4* partial = tiles_.partial(warp_);
#pragma unroll
      for (int i = 0; i < fragments; ++i) partial[i * warp_size] = {out[i][0], out[i][1], out[i][2], out[i][3]};
      partial[fragments * warp_size] = softmax_.totals();
    }
    __syncthreads();
    if (split_ > 0) return;
    for (int split = 1; split < blockDim.y; ++split) {
      const float4* partial = SplitTiles(split, 0).partial(warp_);
      softmax_.merge(partial[fragments * warp_size], [&](int i) { return partial[i * warp_size]; });
    }
  }

  const Arguments& op_;
  const int warp_;
  const int split_;
  const SplitTiles tiles_;
  int sequence_;
  int first_query_;     // of the block
  KeyRange keys_;       // of the split
  KeyRange seen_[2];    // by the lane's upper and lower row
  int first_position_;  // the row of `positions` for the block's last query and the split's first key
  int ring_start_ = 0;  // the slot of the current step's first distances
  uint4 q_[steps_of_head];
  PositionScores<Size> position_scores_;
  OnlineSoftmax<Size> softmax_;
};

}  // namespace

#define PINNA_GENERAL_ATTENTION(name, size, has_positions)                                   \
  PINNA_KERNEL(Arguments::max_warps* warp_size) name(const __grid_constant__ Arguments op) { \
    pdl_launch_dependents();                                                                 \
    GeneralAttention<size, has_positions> attention(op);                                     \
    pdl_wait();                                                                              \
    attention.run();                                                                         \
  }

PINNA_GENERAL_ATTENTION(attention_64, 64, false)
PINNA_GENERAL_ATTENTION(attention_128, 128, false)
PINNA_GENERAL_ATTENTION(attention_64_with_positions, 64, true)
PINNA_GENERAL_ATTENTION(attention_128_with_positions, 128, true)

}  // namespace pinna::cuda
