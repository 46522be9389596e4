// The f16 and int8 GEMMs on mma.sync, sized for a GeForce's 99 KB of shared memory or Turing's 64 KB. A block computes
// one output tile, and walks along K in tiles of 128 bytes through a multi-stage pipeline in shared memory. Each warp
// loads its next fragments while it multiplies the current ones. Tensor-core rate and shared-memory bandwidth bound it
// together.
#include "backends/cuda/kernels/fragment_epilogue.cuh"

namespace pinna::cuda {
namespace {

// Copies one operand's K tiles from global to shared memory. Turing has no cp.async, so there start() loads into
// registers and finish() stores them.
template <int Rows, int Threads>
class TileCopy {
 public:
  // A tile that extends past the matrix repeats its last row, which avoids bounds checks in the main loop.
  PINNA_INLINE TileCopy(const View& view, int first_row, int rows) : from_(address_of(view, first_row, 0)) {
#pragma unroll
    for (int pass = 0; pass < passes; ++pass) {
      offsets_[pass] = min(row(pass), rows - 1 - first_row) * view.stride * sizeof(__half) + piece() * 16;
      // The empty asm keeps the offset in a register; otherwise the compiler recomputes it for every K tile.
      asm("" : "+r"(offsets_[pass]));
    }
  }

  PINNA_INLINE void start([[maybe_unused]] char* tile, int k_tile) {
#pragma unroll
    for (int pass = 0; pass < passes; ++pass) {
      const char* from = from_ + k_tile * tile_row_bytes + offsets_[pass];
#if __CUDA_ARCH__ >= 800
      cp_async(target(tile, pass), from);
#else
      held_[pass] = *reinterpret_cast<const uint4*>(from);
#endif
    }
  }

  PINNA_INLINE void finish([[maybe_unused]] char* tile) const {
#if __CUDA_ARCH__ < 800
#pragma unroll
    for (int pass = 0; pass < passes; ++pass) *reinterpret_cast<uint4*>(target(tile, pass)) = held_[pass];
#endif
  }

 private:
  static constexpr int passes = Rows * 8 / Threads;

  PINNA_INLINE static int row(int pass) { return pass * (Threads / 8) + threadIdx.x / 8; }
  PINNA_INLINE static int piece() { return threadIdx.x % 8; }

  PINNA_INLINE static char* target(char* tile, int pass) {
    return tile + swizzled(row(0), piece()) + pass * Threads * 16;
  }

  const char* from_;
  uint32_t offsets_[passes];
#if __CUDA_ARCH__ < 800
  uint4 held_[passes];
#endif
};

// A warp's A and B fragments for one slice of 16 values of K: `Groups` times 16 rows, and `Pairs` times 16 columns.
template <int Groups, int Pairs>
struct Operands {
  uint4 a[Groups];
  uint4 b[Pairs];

  PINNA_INLINE void load(const char* x, const char* weights, int slice) {
#pragma unroll
    for (int group = 0; group < Groups; ++group) a[group] = load_a_fragment(x, group * 16, slice);
#pragma unroll
    for (int pair = 0; pair < Pairs; ++pair) b[pair] = load_b_fragments(weights, pair * 16, slice);
  }

  template <class Accumulator>
  PINNA_INLINE void multiply(Accumulator (&accumulators)[Groups][2 * Pairs][4]) const {
#pragma unroll
    for (int i = 0; i < Groups * Pairs; ++i)
      mma_pair(accumulators[i / Pairs], i % Pairs * 2, a[i / Pairs], b[i % Pairs]);
  }
};

template <int Count>
struct Residual {
  float2 pairs[2][Count];

  PINNA_INLINE Residual(const Epilogue& epilogue, TileOrigin origin) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int row = origin.row + fragment_row() + 8 * half;
      const int cols = epilogue.residual.data != nullptr && row < epilogue.rows ? epilogue.cols - origin.col : 0;
      const float* from = row_of<float>(epilogue.residual, row % epilogue.residual_rows) + origin.col + fragment_col();
#pragma unroll
      for (int i = 0; i < Count; ++i) {
        pairs[half][i] = i * 8 < cols ? *reinterpret_cast<const float2*>(from + i * 8) : float2{};
      }
    }
  }
};

template <int Count>
PINNA_INLINE void store_floats(const Epilogue& epilogue, TileOrigin origin, const float (&accumulators)[Count][4],
                               const Residual<Count>& residual) {
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int row = origin.row + fragment_row() + 8 * half;
    const int cols = row < epilogue.rows ? epilogue.cols - origin.col : 0;
    float* to = row_of<float>(epilogue.out, row) + origin.col + fragment_col();
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      const float2 added = residual.pairs[half][i];
      if (i * 8 < cols)
        *reinterpret_cast<float2*>(to + i * 8) = {accumulators[i][2 * half] + added.x,
                                                  accumulators[i][2 * half + 1] + added.y};
    }
  }
}

template <int Groups, int Count>
PINNA_INLINE void store_warp_tile(const Epilogue& epilogue, TileOrigin first,
                                  const float (&accumulators)[Groups][Count][4]) {
  const auto origin = [&](int group) { return TileOrigin{first.row + group * 16, first.col}; };
  if (epilogue.out.type == Element::f16) {
#pragma unroll
    for (int group = 0; group < Groups; ++group) store_half_rows(epilogue, origin(group), accumulators[group]);
    return;
  }
  // The residual may alias the output, so the compiler cannot hoist its loads above the stores. Loading it for two
  // groups of rows first keeps more loads in flight.
#pragma unroll
  for (int group = 0; group < Groups; group += 2) {
    const Residual<Count> upper(epilogue, origin(group));
    const Residual<Count> lower(epilogue, origin(group + 1));
    store_floats(epilogue, origin(group), accumulators[group], upper);
    store_floats(epilogue, origin(group + 1), accumulators[group + 1], lower);
  }
}

template <class Accumulator, MmaTile Tile>
PINNA_INLINE void gemm_tile(const GemmArguments& op) {
  constexpr int threads = Tile.threads();
  constexpr int stage_bytes = gemm_stage_bytes(Tile.rows, Tile.cols);
  constexpr int slices = tile_k / 16;
  const auto x_tile = [](unsigned k_tile) { return dynamic_shared() + k_tile % Tile.stages * stage_bytes; };
  const auto weights_tile = [&](int k_tile) { return x_tile(k_tile) + Tile.rows * tile_row_bytes; };
  const TileOrigin tile{static_cast<int>(blockIdx.x * Tile.rows), static_cast<int>(blockIdx.y * Tile.cols)};
  const TileOrigin own{warp_index() % (Tile.rows / Tile.warp_rows) * Tile.warp_rows,
                       warp_index() / (Tile.rows / Tile.warp_rows) * Tile.warp_cols};
  const int k_tiles = op.weights.values.stride / tile_k;
  TileCopy<Tile.rows, threads> x(op.x, tile.row, op.epilogue.rows);
  TileCopy<Tile.cols, threads> weights(op.weights.values, tile.col, op.weights.rows);
  // Prefetches past the end of K copy the last K tile again, which keeps branches out of the main loop.
  const auto start_x = [&](int k_tile) { x.start(x_tile(k_tile), min(k_tile, k_tiles - 1)); };
  const auto start_weights = [&](int k_tile) {
    weights.start(weights_tile(k_tile), min(k_tile, k_tiles - 1));
    cp_async_commit();
  };
  const auto finish = [&](int k_tile) {
    x.finish(x_tile(k_tile));
    weights.finish(weights_tile(k_tile));
  };
  Operands<Tile.warp_rows / 16, Tile.warp_cols / 16> operands[2];
  const auto load = [&](int k_tile, int slice) {
    if (slice == 0) {
      cp_async_wait<Tile.stages - 2>();
      __syncthreads();
    }
    operands[slice % 2].load(x_tile(k_tile) + own.row * tile_row_bytes, weights_tile(k_tile) + own.col * tile_row_bytes,
                             slice);
  };
  pdl_launch_and_wait();
  const Finisher<Accumulator, Tile.warp_cols / 8> finisher(op.epilogue, tile.col + own.col);

#pragma unroll
  for (int k_tile = 0; k_tile < Tile.stages - 1; ++k_tile) {
    start_x(k_tile);
    start_weights(k_tile);
    finish(k_tile);
  }
  load(0, 0);
  constexpr int groups = Tile.warp_rows / 16;
  Accumulator accumulators[groups][Tile.warp_cols / 8][4] = {};
  for (int k_tile = 0; k_tile < k_tiles; ++k_tile) {
#pragma unroll
    for (int slice = 0; slice < slices; ++slice) {
      if (slice + 1 == slices) finish(k_tile + Tile.stages - 1);
      load(k_tile + (slice + 1) / slices, (slice + 1) % slices);
      if (slice == 0) start_x(k_tile + Tile.stages - 1);
      if (slice == 1) start_weights(k_tile + Tile.stages - 1);
      operands[slice % 2].multiply(accumulators);
    }
  }
  cp_async_wait();

  RowScales scales[groups];
#pragma unroll
  for (int i = 0; i < groups; ++i)
    scales[i] = RowScales::load<Accumulator>(op.epilogue, tile.row + own.row + i * mma_m);
  float results[groups][Tile.warp_cols / 8][4];
#pragma unroll
  for (int i = 0; i < groups; ++i) finisher.finish(accumulators[i], scales[i], results[i]);
  store_warp_tile(op.epilogue, {tile.row + own.row, tile.col + own.col}, results);
}

}  // namespace

#if __CUDA_ARCH__ >= 800
constexpr MmaTile large_tile = large_mma_tile;
#else
constexpr MmaTile large_tile = large_turing_tile;
#endif

#define PINNA_GEMM_MMA(name, tile)                                                                \
  PINNA_KERNEL((tile).threads()) gemm_mma_f16_##name(const __grid_constant__ GemmArguments op) {  \
    gemm_tile<float, tile>(op);                                                                   \
  }                                                                                               \
  PINNA_KERNEL((tile).threads()) gemm_mma_int8_##name(const __grid_constant__ GemmArguments op) { \
    gemm_tile<int, tile>(op);                                                                     \
  }

PINNA_GEMM_MMA(64x64, small_mma_tile)
PINNA_GEMM_MMA(128x128, large_tile)
#if __CUDA_ARCH__ >= 800
PINNA_GEMM_MMA(128x96, narrow_mma_tile)
#endif

}  // namespace pinna::cuda
