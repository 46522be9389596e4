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
  PINNA_INLINE TileCopy(const View& view, TileOrigin first, int rows) {
#pragma unroll
    for (int pass = 0; pass < passes; ++pass)
      from_[pass] = address_of(view, min(first.row + row(pass), rows - 1), first.col) + piece() * 16;
    advance(0);
  }

  PINNA_INLINE void advance(int k_tiles) {
#pragma unroll
    for (const char*& from : from_) {
      from += k_tiles * tile_row_bytes;
      // The empty asm keeps the address in registers; otherwise the compiler recomputes it for every copy.
      asm("" : "+l"(from));
      __builtin_assume(__isGlobal(from));
    }
  }

  // Copies half of the K tile that lies this many ahead, or zeros if there is none. `part` is 0 or 1.
  PINNA_INLINE void start([[maybe_unused]] char* tile, int ahead, bool exists, int part) {
#pragma unroll
    for (int pass = part * passes / 2; pass < (part + 1) * passes / 2; ++pass) {
      const char* from = from_[pass] + ahead * tile_row_bytes;
#if __CUDA_ARCH__ >= 800
      cp_async(target(tile, pass), from, exists);
#else
      held_[pass] = exists ? *reinterpret_cast<const uint4*>(from) : uint4{};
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

  const char* from_[passes];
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

// Stores a warp's results, apart from those for a KV cache. Each instruction here runs only once and must first be
// fetched, so a tile that is `Whole`, with all its columns inside the output and no repeating residual, leaves out
// their checks.
template <int Groups, int Count, bool Whole>
class WarpOutput {
 public:
  using Results = float[Groups][Count][4];

  PINNA_INLINE WarpOutput(const Epilogue& epilogue, TileOrigin origin) : epilogue_(epilogue), origin_(origin) {}

  PINNA_INLINE void store(const Results& results) const {
    if (epilogue_.out.type == Element::f16) return store_as_halves(results);
    // The residual may alias the output, so the compiler cannot hoist its loads above the stores. Loading it for half
    // of the rows first keeps more loads in flight.
#pragma unroll
    for (int first = 0; first < lane_rows; first += lane_rows / 2) {
      float2 residual[lane_rows / 2][Count] = {};
      if (epilogue_.residual.data != nullptr) {
#pragma unroll
        for (int i = 0; i < lane_rows / 2; ++i) load_residual(first + i, residual[i]);
      }
#pragma unroll
      for (int i = 0; i < lane_rows / 2; ++i) store_floats(results, first + i, residual[i]);
    }
  }

 private:
  // A lane has values in this many rows, which `own` counts.
  static constexpr int lane_rows = 2 * Groups;

  PINNA_INLINE int row(int own) const { return origin_.row + fragment_row() + 8 * own; }
  PINNA_INLINE bool has(int fragment) const { return Whole || origin_.col + fragment * 8 < epilogue_.cols; }
  PINNA_INLINE static float2 pair(const Results& results, int own, int fragment) {
    return {results[own / 2][fragment][own % 2 * 2], results[own / 2][fragment][own % 2 * 2 + 1]};
  }

  PINNA_INLINE void load_residual(int own, float2 (&pairs)[Count]) const {
    const int source = Whole ? min(row(own), epilogue_.rows - 1) : row(own) % epilogue_.residual_rows;
    const float* from = row_of<float>(epilogue_.residual, source) + origin_.col + fragment_col();
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      if (has(i)) pairs[i] = *reinterpret_cast<const float2*>(from + i * 8);
    }
  }

  PINNA_INLINE void store_floats(const Results& results, int own, const float2 (&residual)[Count]) const {
    float* to = row_of<float>(epilogue_.out, row(own)) + origin_.col + fragment_col();
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      const float2 result = pair(results, own, i);
      if (has(i) && row(own) < epilogue_.rows)
        *reinterpret_cast<float2*>(to + i * 8) = {result.x + residual[i].x, result.y + residual[i].y};
    }
  }

  PINNA_INLINE void store_as_halves(const Results& results) const {
#pragma unroll
    for (int own = 0; own < lane_rows; ++own) {
      __half* to = row_of<__half>(epilogue_.out, row(own)) + origin_.col + traded_col();
#pragma unroll
      for (int i = 0; i < Count; i += 2) {
        const float2 first = pair(results, own, i);
        const float2 second = pair(results, own, i + 1);
        const uint2 four = trade_halves(pack_halves(first.x, first.y), pack_halves(second.x, second.y));
        if (has(i) && row(own) < epilogue_.rows) *reinterpret_cast<uint2*>(to + i * 8) = four;
      }
    }
  }

  const Epilogue& epilogue_;
  TileOrigin origin_;
};

template <int Groups, int Count>
PINNA_INLINE void store_warp_tile(const Epilogue& epilogue, TileOrigin first,
                                  const float (&results)[Groups][Count][4]) {
  if (epilogue.cache.data != nullptr) {
#pragma unroll
    for (int group = 0; group < Groups; ++group)
      store_half_rows(epilogue, {first.row + group * mma_m, first.col}, results[group]);
  } else if (first.col + Count * 8 <= epilogue.cols && epilogue.residual_rows == epilogue.rows) {
    WarpOutput<Groups, Count, true>(epilogue, first).store(results);
  } else {
    WarpOutput<Groups, Count, false>(epilogue, first).store(results);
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
  const int k_tiles = op.split.k_tiles;
  const auto [split, weights_row] = divide(tile.col, op.split.cols);
  TileCopy<Tile.rows, threads> x(op.x, {tile.row, split * k_tiles * tile_k}, op.epilogue.rows);
  TileCopy<Tile.cols, threads> weights(op.weights.values, {weights_row, split * k_tiles * tile_k}, op.weights.rows);
  // The main loop is unrolled over the stages, and the lambdas count K tiles from the start of one round of it. All
  // addresses are then constant offsets, which matters because any other instruction delays the warp's next mma.sync.
  int tiles_left = k_tiles;
  // A K tile's copies start in four parts, because a longer burst of them holds up the loads of fragments.
  const auto start = [&](int k_tile, int part) {
    if (part < 2) x.start(x_tile(k_tile), k_tile, k_tile < tiles_left, part);
    if (part >= 2) weights.start(weights_tile(k_tile), k_tile, k_tile < tiles_left, part - 2);
    if (part == 3) cp_async_commit();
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

#pragma unroll
  for (int k_tile = 0; k_tile < Tile.stages - 1; ++k_tile) {
#pragma unroll
    for (int part = 0; part < slices; ++part) start(k_tile, part);
    finish(k_tile);
  }
  const Finisher<Accumulator, Tile.warp_cols / 8> finisher(op.epilogue, tile.col + own.col);
  load(0, 0);
  start(Tile.stages - 1, 0);
  constexpr int groups = Tile.warp_rows / 16;
  Accumulator accumulators[groups][Tile.warp_cols / 8][4] = {};
  for (; tiles_left > 0; tiles_left -= Tile.stages) {
#pragma unroll
    for (int k_tile = 0; k_tile < Tile.stages; ++k_tile) {
      if (k_tile > 0 && k_tile == tiles_left) break;
#pragma unroll
      for (int slice = 0; slice < slices; ++slice) {
        if (slice + 1 == slices) finish(k_tile + Tile.stages - 1);
        load(k_tile + (slice + 1) / slices, (slice + 1) % slices);
        start(k_tile + (slice + 1) / slices + Tile.stages - 1, (slice + 1) % slices);
        operands[slice % 2].multiply(accumulators);
      }
    }
    x.advance(Tile.stages);
    weights.advance(Tile.stages);
  }
  cp_async_commit();
  cp_async_wait();

  RowScales scales[groups];
#pragma unroll
  for (int i = 0; i < groups; ++i)
    scales[i] = RowScales::load<Accumulator>(op.epilogue, tile.row + own.row + i * mma_m);
  float results[groups][Tile.warp_cols / 8][4];
#pragma unroll
  for (int i = 0; i < groups; ++i) finisher.scale_and_add_bias(accumulators[i], scales[i], results[i]);
  finisher.activate(results);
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
