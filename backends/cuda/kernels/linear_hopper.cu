// Linear on wgmma. A block stays on its multiprocessor and takes one tile after another. Its last two warps keep a ring
// of stages filled through the copy engine, one with x and one with weights; in a cluster each loads its share for all
// the blocks that need it. One or two warpgroups multiply 64 rows each, and their results leave through the copy engine
// while the next tile is under way. Bound by the tensor cores; the widths are those with which 1500 rows fill the GPU.
#include "backends/cuda/kernels/fragment_epilogue.cuh"
#include "backends/cuda/kernels/warpgroup.cuh"

namespace pinna::cuda {
namespace {

using Arguments = HopperLinearArguments;

PINNA_INLINE int consumer_warps() { return blockDim.x / warp_size - Arguments::producer_warps; }
PINNA_INLINE int tile_rows() { return consumer_warps() * 16; }
PINNA_INLINE int cluster_size(const Arguments& op) { return op.cluster_rows * op.cluster_cols; }

// Shared memory holds the stages, each warp's results, a barrier for each warp, and two for each stage.
template <int Cols, Element Result>
struct Layout {
  static constexpr int cols = Cols;
  static constexpr Element result = Result;
  static constexpr int element_bytes = Result == Element::f32 ? 4 : 2;
  static constexpr int warp_bytes = 16 * Cols * element_bytes;

  int stages;

  PINNA_INLINE static int stage_bytes() { return (tile_rows() + Cols) * tile_row_bytes; }
  PINNA_INLINE static char* stage(int index) { return dynamic_shared() + index * stage_bytes(); }
  PINNA_INLINE char* results(int warp) const { return stage(stages) + warp * warp_bytes; }
  PINNA_INLINE Barrier* barriers() const { return reinterpret_cast<Barrier*>(results(consumer_warps())); }
  PINNA_INLINE Barrier& full(int index) const { return barriers()[consumer_warps() + 2 * index]; }
  PINNA_INLINE Barrier& free(int index) const { return (&full(index))[1]; }
};

struct RingPlace {
  int stage = 0;
  int parity = 0;

  PINNA_INLINE void advance(int stages) {
    if (++stage == stages) stage = 0, parity ^= 1;
  }
};

// The block's place in its cluster.
PINNA_INLINE Patch cluster_place(const Arguments& op) {
  const int rank = blockIdx.x % cluster_size(op);
  return {rank % op.cluster_rows, rank / op.cluster_rows};
}

// Calls visit(corner) for the block's tiles. Neighbours share the larger operand, so that it is read from memory once.
template <int Cols, class Visit>
PINNA_INLINE void for_each_tile(const Arguments& op, Visit visit) {
  const bool across = op.epilogue.rows > op.epilogue.cols;
  const Patch place = cluster_place(op);
  const int clusters = gridDim.x / cluster_size(op);
  for (int index = blockIdx.x / cluster_size(op); index < op.row_tiles * op.col_tiles; index += clusters) {
    const int row = across ? index / op.col_tiles : index % op.row_tiles;
    const int col = across ? index % op.col_tiles : index / op.row_tiles;
    visit(Patch{(row * op.cluster_rows + place.row) * tile_rows(), (col * op.cluster_cols + place.col) * Cols});
  }
}

// One thread's loop over one operand. It is the kernel's longest chain of instructions, hence a warp for each.
template <class Layout>
PINNA_INLINE void produce(const Arguments& op, Layout layout, bool weights) {
  const Patch place = cluster_place(op);
  const TensorMap& map = weights ? op.weights : op.x;
  const int rows = weights ? Layout::cols : tile_rows();
  const int sharers = weights ? op.cluster_rows : op.cluster_cols;
  const int own_row = (weights ? place.row : place.col) * (rows / sharers);
  const int offset = ((weights ? tile_rows() : 0) + own_row) * tile_row_bytes;
  const int receivers = weights ? 0b11 << place.col * op.cluster_rows : (1 | 1 << op.cluster_rows) << place.row;
  RingPlace at;
  for_each_tile<Layout::cols>(op, [&](Patch tile) {
    Corner corner{0, (weights ? tile.col : tile.row) + own_row};
    if (!weights || !op.settled) await_earlier_kernels();
    for (; corner.col < op.steps * depth_step; corner.col += depth_step, at.advance(layout.stages)) {
      char* to = layout.stage(at.stage) + offset;
      Barrier& full = layout.full(at.stage);
      layout.free(at.stage).await(at.parity ^ 1);
      full.arrive_expecting(rows * tile_row_bytes);
      sharers == 1 ? start_tile_load(to, map, corner, full) : start_tile_broadcast(to, map, corner, full, receivers);
    }
  });
}

// `meanwhile` is called once the first products have started.
template <class Layout, class Meanwhile>
PINNA_INLINE void multiply_tile(const Arguments& op, Layout layout, RingPlace& at, int warp,
                                float (&sums)[Layout::cols / 8][4], Meanwhile meanwhile) {
  const auto start = [&](bool add) {
    const int stage = at.stage;
    layout.full(stage).await(at.parity);
    start_tile_product(sums, layout.stage(stage) + warp / warpgroup_warps * warpgroup_tile_bytes,
                       layout.stage(stage) + tile_rows() * tile_row_bytes, add);
    at.advance(layout.stages);
    return stage;
  };
  const auto release = [&](int stage) {
    if (lane_index() < cluster_size(op)) layout.free(stage).arrive_in(lane_index());
  };
  int used = start(false);
  meanwhile();
  for (int step = 1; step < op.steps; ++step) {
    const int next = start(true);
    await_products<1>();
    release(used);
    used = next;
  }
  await_products();
  pin(sums);
  release(used);
}

// A warp's 16 rows of results in shared memory, where any residual waits for them. They are swizzled tiles if their
// width allows, and else one plain tile, whose odd width spreads it over the banks well enough.
template <class Layout>
class Results {
 public:
  PINNA_INLINE Results(const Arguments& op, Layout layout, int warp)
      : op_(op), data_(layout.results(warp)), arrival_(layout.barriers()[warp]) {}

  // Waits until the last results have left.
  PINNA_INLINE void prepare(Patch patch) const {
    if (is_chosen_lane()) {
      await_bulk_stores();
      if (has_residual()) {
        arrival_.arrive_expecting(Layout::warp_bytes);
        for_each_piece(patch,
                       [&](char* piece, Corner corner) { start_tile_load(piece, op_.residual, corner, arrival_); });
      }
    }
    __syncwarp();
  }

  PINNA_INLINE void send(const float (&sums)[Layout::cols / 8][4], Patch patch) {
    if constexpr (Layout::result == Element::f32) {
      if (has_residual()) arrival_.await(rounds_++ % 2);
#pragma unroll
      for (int i = 0; i < Layout::cols / 4; ++i) {
        auto& pair = *reinterpret_cast<float2*>(at(fragment_row() + i % 2 * 8, i / 2 * 32, fragment_col() * 4));
        const float2 residual = has_residual() ? pair : float2{};
        pair = {sums[i / 2][i % 2 * 2] + residual.x, sums[i / 2][i % 2 * 2 + 1] + residual.y};
      }
    } else {
#pragma unroll
      for (int pair = 0; pair < Layout::cols / 16; ++pair) {
        store_matrices(at(lane_index() % 16, pair * 32, lane_index() / 16 * 16),
                       pack_fragments(sums[2 * pair], sums[2 * pair + 1]));
      }
    }
    publish_to_copy_engine();
    __syncwarp();
    if (is_chosen_lane())
      for_each_piece(patch, [&](char* piece, Corner corner) { start_tile_store(op_.out, corner, piece); });
  }

 private:
  static constexpr int row_bytes = Layout::cols * Layout::element_bytes;
  static constexpr int piece_bytes = row_bytes % tile_row_bytes == 0 ? tile_row_bytes : row_bytes;  // of a row

  PINNA_INLINE bool has_residual() const {
    return Layout::result == Element::f32 && op_.epilogue.residual.data != nullptr;
  }

  // `within` is below 32, of which `first` is a multiple.
  PINNA_INLINE char* at(int row, int first, int within) const {
    if constexpr (piece_bytes != tile_row_bytes) return data_ + row * row_bytes + within + first;
    return data_ + first / tile_row_bytes * 16 * tile_row_bytes +
           ((row * tile_row_bytes + within) ^ (row % 8 * 16) ^ (first % tile_row_bytes));
  }

  template <class Visit>
  PINNA_INLINE void for_each_piece(Patch patch, Visit visit) const {
#pragma unroll
    for (int first = 0; first < row_bytes; first += piece_bytes) {
      visit(data_ + 16 * first, Corner{patch.col + first / Layout::element_bytes, patch.row});
    }
  }

  const Arguments& op_;
  char* data_;
  Barrier& arrival_;
  int rounds_ = 0;
};

template <class Layout>
PINNA_INLINE void consume(const Arguments& op, Layout layout, int warp) {
  const Epilogue& epilogue = op.epilogue;
  Results<Layout> results(op, layout, warp);
  RingPlace at;
  for_each_tile<Layout::cols>(op, [&](Patch tile) {
    const Patch own{tile.row + warp * 16, tile.col};
    await_earlier_kernels();
    const Bias<Layout::cols / 8> bias(epilogue, own.col);
    float sums[Layout::cols / 8][4];
    multiply_tile(op, layout, at, warp, sums, [&] {
      if constexpr (Layout::result == Element::f32) results.prepare(own);
    });
    bias.add_and_activate(sums, epilogue.form);
    if constexpr (Layout::result == Element::f16) {
      if (epilogue.cache.data != nullptr) return store_half_rows(epilogue, own, sums);
      results.prepare(own);
    }
    results.send(sums, own);
  });
  if (is_chosen_lane()) await_bulk_stores();
}

template <class Layout>
PINNA_INLINE void linear_tiles(const Arguments& op) {
  const Layout layout{op.stages};
  const int warp = warp_index();
  release_next_kernel();
  if (threadIdx.x == warp_size) prefetch_map(op.x), prefetch_map(op.weights);
  if (threadIdx.x < op.stages) {
    layout.full(threadIdx.x).initialise(Arguments::producer_warps);
    layout.free(threadIdx.x).initialise(consumer_warps() * cluster_size(op));
  }
  if (threadIdx.x < consumer_warps()) layout.barriers()[threadIdx.x].initialise(1);
  if (warp == 0) publish_barriers();
  __syncthreads();
  if (cluster_size(op) > 1) meet_cluster();
  if (warp < consumer_warps()) {
    consume(op, layout, warp);
  } else if (is_chosen_lane()) {
    produce(op, layout, warp > consumer_warps());
  }
  __syncwarp();
  // The other blocks still arrive at this one's barriers.
  if (cluster_size(op) > 1) meet_cluster();
}

}  // namespace

#define PINNA_LINEAR_HOPPER(result, cols)                                     \
  PINNA_KERNEL(2 * warpgroup_size + Arguments::producer_warps * warp_size, 1) \
  linear_hopper_##result##_##cols(const __grid_constant__ Arguments op) {     \
    linear_tiles<Layout<cols, Element::result>>(op);                          \
  }

PINNA_LINEAR_HOPPER(f32, 48)
PINNA_LINEAR_HOPPER(f32, 80)
PINNA_LINEAR_HOPPER(f32, 128)
PINNA_LINEAR_HOPPER(f16, 64)
PINNA_LINEAR_HOPPER(f16, 144)
PINNA_LINEAR_HOPPER(f16, 176)
PINNA_LINEAR_HOPPER(f16, 192)
PINNA_LINEAR_HOPPER(f16, 240)

}  // namespace pinna::cuda
