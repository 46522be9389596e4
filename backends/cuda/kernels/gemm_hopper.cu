// The f16 and int8 GEMMs on wgmma, as a persistent, warp-specialised kernel: a block stays on its SM and computes one
// output tile after another. Its last two warps are producers that fill a multi-stage pipeline by TMA, one with x and
// one with weights. In a cluster, each block loads part of a shared operand and multicasts it. One or two consumer
// warpgroups multiply 64 rows each, and TMA stores their output while they start the next tile. The tensor cores bound
// it.
#include "backends/cuda/kernels/output_tile.cuh"
#include "backends/cuda/kernels/wgmma.cuh"

namespace pinna::cuda {
namespace {

using Arguments = HopperGemmArguments;

PINNA_INLINE int consumer_warps() { return blockDim.x / warp_size - Arguments::producer_warps; }
PINNA_INLINE int tile_rows() { return consumer_warps() * mma_m; }
PINNA_INLINE int cluster_size(const Arguments& op) { return op.cluster_rows * op.cluster_cols; }

// Gives typed access to HopperGemmMemory for one tile width and output type. A stage's `full` mbarrier completes when
// TMA has filled it, and its `empty` mbarrier when every consumer warp of the cluster has finished reading it.
template <int Cols, Element Result>
struct Layout {
  static constexpr int cols = Cols;
  static constexpr Element result = Result;
  static constexpr int element_bytes = Result == Element::f32 ? 4 : 2;

  int stages;

  PINNA_INLINE static int stage_bytes() { return gemm_stage_bytes(tile_rows(), Cols); }
  PINNA_INLINE static char* stage(int index) {
    return dynamic_shared() + HopperGemmMemory::stage_offset(index, stage_bytes());
  }
  PINNA_INLINE char* output(int warp) const {
    return HopperGemmMemory::output(dynamic_shared(), stages, stage_bytes(), warp,
                                    staged_row_bytes(Cols * element_bytes));
  }
  PINNA_INLINE Mbarrier* barriers() const { return reinterpret_cast<Mbarrier*>(output(consumer_warps())); }
  PINNA_INLINE Mbarrier& full(int index) const { return barriers()[consumer_warps() + 2 * index]; }
  PINNA_INLINE Mbarrier& empty(int index) const { return (&full(index))[1]; }
};

struct PipelineState {
  int stage = 0;
  int parity = 0;

  PINNA_INLINE void advance(int stages) {
    if (++stage == stages) {
      stage = 0;
      parity ^= 1;
    }
  }
};

// Returns this block's row and column within its cluster.
PINNA_INLINE TileOrigin position_in_cluster(const Arguments& op) {
  const int rank = blockIdx.x % cluster_size(op);
  return {rank % op.cluster_rows, rank / op.cluster_rows};
}

// Calls visit(origin) for each of the block's output tiles. The tiles are ordered so that those which run at the same
// time share the larger operand, which then comes from DRAM only once.
template <int Cols, class Visit>
PINNA_INLINE void for_each_tile(const Arguments& op, Visit visit) {
  const bool across = op.epilogue.rows > op.epilogue.cols;
  const TileOrigin position = position_in_cluster(op);
  const int clusters = gridDim.x / cluster_size(op);
  for (int index = blockIdx.x / cluster_size(op); index < op.row_tiles * op.col_tiles; index += clusters) {
    const int row = across ? index / op.col_tiles : index % op.row_tiles;
    const int col = across ? index % op.col_tiles : index / op.row_tiles;
    visit(TileOrigin{(row * op.cluster_rows + position.row) * tile_rows(),
                     (col * op.cluster_cols + position.col) * Cols});
  }
}

// The producer loop, in which one thread issues the TMA loads of one operand. It is the kernel's longest chain of
// dependent instructions, so x and the weights each get their own warp.
template <class Layout>
PINNA_INLINE void produce(const Arguments& op, Layout layout, bool weights) {
  const TileOrigin position = position_in_cluster(op);
  const TensorMap& map = weights ? op.weights : op.x;
  const int rows = weights ? Layout::cols : tile_rows();
  const int sharers = weights ? op.cluster_rows : op.cluster_cols;
  const int own_row = (weights ? position.row : position.col) * (rows / sharers);
  const int offset = ((weights ? tile_rows() : 0) + own_row) * tile_row_bytes;
  // The multicast mask has a bit for each block rank: this block's column of the cluster for the weights, and its row
  // for x.
  const int receivers = weights ? 0b11 << position.col * op.cluster_rows : (1 | 1 << op.cluster_rows) << position.row;
  const L2Policy policy = weights && op.streams_weights ? L2Policy::evict_first() : L2Policy::unchanged();
  PipelineState at;
  for_each_tile<Layout::cols>(op, [&](TileOrigin tile) {
    const auto [split, weights_row] = divide(tile.col, op.split.cols);
    TmaCoordinates coordinates{split * op.split.k_tiles * tile_k, (weights ? weights_row : tile.row) + own_row};
    const int end = coordinates.col + op.split.k_tiles * tile_k;
    if (!weights || !op.weights_are_constant) pdl_wait();
    for (; coordinates.col < end; coordinates.col += tile_k, at.advance(layout.stages)) {
      char* to = layout.stage(at.stage) + offset;
      Mbarrier& full = layout.full(at.stage);
      layout.empty(at.stage).wait(at.parity ^ 1);
      full.arrive_expect_tx(rows * tile_row_bytes);
      if (sharers == 1) {
        tma_load(to, map, coordinates, full, policy);
      } else {
        tma_load_multicast(to, map, coordinates, full, policy, receivers);
      }
    }
  });
}

// Accumulates one output tile over all of K, releasing each stage once its wgmma has finished. `meanwhile` is called
// after the first wgmma has started, so that its work overlaps with the tensor cores.
template <class Layout, class Accumulator, class Meanwhile>
PINNA_INLINE void main_loop(const Arguments& op, Layout layout, PipelineState& at, int warp,
                            Accumulator (&accumulators)[Layout::cols / 8][4], Meanwhile meanwhile) {
  const auto start = [&](bool add) {
    const int stage = at.stage;
    layout.full(stage).wait(at.parity);
    wgmma_k_tile(accumulators, layout.stage(stage) + warp / warpgroup_warps * warpgroup_tile_bytes,
                 layout.stage(stage) + tile_rows() * tile_row_bytes, add);
    at.advance(layout.stages);
    return stage;
  };
  const auto release = [&](int stage) {
    if (lane_index() < cluster_size(op)) layout.empty(stage).arrive_remote(lane_index());
  };
  int used = start(false);
  meanwhile();
  for (int step = 1; step < op.split.k_tiles; ++step) {
    const int next = start(true);
    wgmma_wait<1>();
    release(used);
    used = next;
  }
  wgmma_wait();
  fence_accumulators(accumulators);
  release(used);
}

template <class Accumulator, class Layout>
PINNA_INLINE void consume(const Arguments& op, Layout layout, int warp) {
  const Epilogue& epilogue = op.epilogue;
  constexpr bool in_halves = is_stored_in_halves(Layout::cols * Layout::element_bytes);
  std::conditional_t<in_halves, HalvedOutputTile<Layout>, OutputTile<Layout>> output(op, layout, warp);
  PipelineState at;
  for_each_tile<Layout::cols>(op, [&](TileOrigin tile) {
    const TileOrigin own{tile.row + warp * mma_m, tile.col};
    pdl_wait();
    const Finisher<Accumulator, Layout::cols / 8> finisher(epilogue, own.col);
    const auto scales = RowScales::load<Accumulator>(epilogue, own.row);
    Accumulator accumulators[Layout::cols / 8][4];
    main_loop(op, layout, at, warp, accumulators, [&] {
      if constexpr (Layout::result == Element::f32) output.prepare(own);
    });
    float results[Layout::cols / 8][4];
    finisher.scale_and_add_bias(accumulators, scales, results);
    finisher.activate(results);
    if constexpr (Layout::result == Element::f16) {
      if (epilogue.cache.data != nullptr) return store_half_rows(epilogue, own, results);
      output.prepare(own);
    }
    output.store(results, own);
  });
  if (elect_one()) tma_store_wait();
}

template <class Accumulator, class Layout>
PINNA_INLINE void gemm_tiles(const Arguments& op) {
  const Layout layout{op.stages};
  const int warp = warp_index();
  pdl_launch_dependents();
  if (threadIdx.x == warp_size) {
    prefetch_tensor_map(op.x);
    prefetch_tensor_map(op.weights);
    if (op.epilogue.out.data != nullptr) prefetch_tensor_map(op.out);
    if (op.epilogue.residual.data != nullptr) prefetch_tensor_map(op.residual);
  }
  if (threadIdx.x < op.stages) {
    layout.full(threadIdx.x).initialise(Arguments::producer_warps);
    layout.empty(threadIdx.x).initialise(consumer_warps() * cluster_size(op));
  }
  if (threadIdx.x < consumer_warps()) layout.barriers()[threadIdx.x].initialise(1);
  if (warp == 0) fence_barrier_init();
  __syncthreads();
  if (cluster_size(op) > 1) cluster_sync_relaxed();
  if (warp < consumer_warps()) {
    consume<Accumulator>(op, layout, warp);
  } else if (elect_one()) {
    produce(op, layout, warp > consumer_warps());
  }
  __syncwarp();
  // A block must not exit while other blocks of its cluster may still arrive at its mbarriers.
  if (cluster_size(op) > 1) cluster_sync_relaxed();
}

}  // namespace

// Asking for two blocks on an SM caps the registers. One block then fits beside the norm that runs before it, and loads
// its first weights meanwhile. Wider tiles, and those of the int8 GEMM, would spill.
template <class Accumulator>
constexpr int blocks_per_sm(int cols) {
  return std::is_same_v<Accumulator, float> && cols <= 128 ? 2 : 1;
}

#define PINNA_GEMM_HOPPER_OF(operands, Accumulator, result, cols)                                 \
  PINNA_KERNEL(Arguments::max_warpgroups* warpgroup_size + Arguments::producer_warps * warp_size, \
               blocks_per_sm<Accumulator>(cols))                                                  \
  gemm_hopper_##operands##_to_##result##_##cols(const __grid_constant__ Arguments op) {           \
    gemm_tiles<Accumulator, Layout<cols, Element::result>>(op);                                   \
  }
#define PINNA_GEMM_HOPPER(result, cols) \
  PINNA_GEMM_HOPPER_OF(f16, float, result, cols) PINNA_GEMM_HOPPER_OF(int8, int, result, cols)

PINNA_HOPPER_GEMM_TILES(PINNA_GEMM_HOPPER)

}  // namespace pinna::cuda
