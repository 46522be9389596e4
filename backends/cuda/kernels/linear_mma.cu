// Linear on mma.sync, within a GeForce's 99 KB of shared memory or Turing's 64 KB. A block takes a tile of the result,
// and steps through the inputs 64 at a time in a ring of stages; each warp loads its next operands while it multiplies
// the last. Bound by the tensor cores and shared memory together.
#include "backends/cuda/kernels/fragment_epilogue.cuh"

namespace pinna::cuda {
namespace {

// One operand's way from global to shared memory. Turing has no asynchronous copy, so there it waits in registers.
template <int Rows, int Threads>
class TileCopy {
 public:
  // Rows past the last repeat it.
  PINNA_INLINE TileCopy(const View& view, int first_row, int rows) : from_(address_of(view, first_row, 0)) {
#pragma unroll
    for (int pass = 0; pass < passes; ++pass) {
      offsets_[pass] = min(row(pass), rows - 1 - first_row) * view.stride * sizeof(__half) + piece() * 16;
      asm("" : "+r"(offsets_[pass]));  // or it is worked out again in every step
    }
  }

  PINNA_INLINE void start([[maybe_unused]] char* tile, int step) {
#pragma unroll
    for (int pass = 0; pass < passes; ++pass) {
      const char* from = from_ + step * tile_row_bytes + offsets_[pass];
#if __CUDA_ARCH__ >= 800
      start_copy(target(tile, pass), from);
#else
      held_[pass] = *reinterpret_cast<const uint4*>(from);
#endif
    }
  }

  PINNA_INLINE void land([[maybe_unused]] char* tile) const {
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

// A warp's operands for 16 inputs.
template <int Groups, int Pairs>
struct Operands {
  uint4 left[Groups];
  uint4 right[Pairs];

  PINNA_INLINE void load(const char* x, const char* weights, int slice) {
#pragma unroll
    for (int group = 0; group < Groups; ++group) left[group] = load_left(x, group * 16, slice);
#pragma unroll
    for (int pair = 0; pair < Pairs; ++pair) right[pair] = load_right(weights, pair * 16, slice);
  }

  PINNA_INLINE void multiply(float (&sums)[Groups][2 * Pairs][4]) const {
#pragma unroll
    for (int i = 0; i < Groups * Pairs; ++i)
      multiply_pair(sums[i / Pairs], i % Pairs * 2, left[i / Pairs], right[i % Pairs]);
  }
};

template <int Count>
struct Residual {
  float2 pairs[2][Count];

  PINNA_INLINE Residual(const Epilogue& epilogue, Patch patch) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int row = patch.row + fragment_row() + 8 * half;
      const int cols = epilogue.residual.data != nullptr && row < epilogue.rows ? epilogue.cols - patch.col : 0;
      const float* from = row_of<float>(epilogue.residual, row % epilogue.residual_rows) + patch.col + fragment_col();
#pragma unroll
      for (int i = 0; i < Count; ++i) {
        pairs[half][i] = i * 8 < cols ? *reinterpret_cast<const float2*>(from + i * 8) : float2{};
      }
    }
  }
};

template <int Count>
PINNA_INLINE void store_floats(const Epilogue& epilogue, Patch patch, const float (&sums)[Count][4],
                               const Residual<Count>& residual) {
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int row = patch.row + fragment_row() + 8 * half;
    const int cols = row < epilogue.rows ? epilogue.cols - patch.col : 0;
    float* to = row_of<float>(epilogue.out, row) + patch.col + fragment_col();
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      const float2 added = residual.pairs[half][i];
      if (i * 8 < cols)
        *reinterpret_cast<float2*>(to + i * 8) = {sums[i][2 * half] + added.x, sums[i][2 * half + 1] + added.y};
    }
  }
}

template <int Groups, int Count>
PINNA_INLINE void store_patch(const Epilogue& epilogue, Patch first, const float (&sums)[Groups][Count][4]) {
  const auto patch = [&](int group) { return Patch{first.row + group * 16, first.col}; };
  if (epilogue.out.type == Element::f16) {
#pragma unroll
    for (int group = 0; group < Groups; ++group) store_half_rows(epilogue, patch(group), sums[group]);
    return;
  }
  // The residual may be the result, so the compiler would not move a load of it above a store.
#pragma unroll
  for (int group = 0; group < Groups; group += 2) {
    const Residual<Count> upper(epilogue, patch(group));
    const Residual<Count> lower(epilogue, patch(group + 1));
    store_floats(epilogue, patch(group), sums[group], upper);
    store_floats(epilogue, patch(group + 1), sums[group + 1], lower);
  }
}

template <int Rows, int Cols, int WarpRows, int WarpCols, int Stages>
PINNA_INLINE void linear_tile(const LinearArguments& op) {
  constexpr int threads = Rows / WarpRows * (Cols / WarpCols) * warp_size;
  constexpr int slices = depth_step / 16;
  const auto x_tile = [](unsigned step) { return dynamic_shared() + step % Stages * (Rows + Cols) * tile_row_bytes; };
  const auto weights_tile = [&](int step) { return x_tile(step) + Rows * tile_row_bytes; };
  const Patch tile{static_cast<int>(blockIdx.x * Rows), static_cast<int>(blockIdx.y * Cols)};
  const Patch own{warp_index() % (Rows / WarpRows) * WarpRows, warp_index() / (Rows / WarpRows) * WarpCols};
  const int steps = op.weights.values.stride / depth_step;
  TileCopy<Rows, threads> x(op.x, tile.row, op.epilogue.rows);
  TileCopy<Cols, threads> weights(op.weights.values, tile.col, op.weights.rows);
  // Past the end the last step is copied again, which keeps branches out of the loop.
  const auto start_x = [&](int step) { x.start(x_tile(step), min(step, steps - 1)); };
  const auto start_weights = [&](int step) {
    weights.start(weights_tile(step), min(step, steps - 1)), close_copy_group();
  };
  const auto land = [&](int step) { x.land(x_tile(step)), weights.land(weights_tile(step)); };
  Operands<WarpRows / 16, WarpCols / 16> operands[2];
  const auto load = [&](int step, int slice) {
    if (slice == 0) await_copies<Stages - 2>(), __syncthreads();
    operands[slice % 2].load(x_tile(step) + own.row * tile_row_bytes, weights_tile(step) + own.col * tile_row_bytes,
                             slice);
  };
  take_turn();
  const Bias<WarpCols / 8> bias(op.epilogue, tile.col + own.col);

#pragma unroll
  for (int step = 0; step < Stages - 1; ++step) start_x(step), start_weights(step), land(step);
  load(0, 0);
  float sums[WarpRows / 16][WarpCols / 8][4] = {};
  for (int step = 0; step < steps; ++step) {
#pragma unroll
    for (int slice = 0; slice < slices; ++slice) {
      if (slice + 1 == slices) land(step + Stages - 1);
      load(step + (slice + 1) / slices, (slice + 1) % slices);
      if (slice == 0) start_x(step + Stages - 1);
      if (slice == 1) start_weights(step + Stages - 1);
      operands[slice % 2].multiply(sums);
    }
  }
  await_copies();

#pragma unroll
  for (auto& group : sums) bias.add_and_activate(group, op.epilogue.form);
  store_patch(op.epilogue, {tile.row + own.row, tile.col + own.col}, sums);
}

}  // namespace

PINNA_KERNEL(128) linear_mma_64x64(const __grid_constant__ LinearArguments op) { linear_tile<64, 64, 32, 32, 4>(op); }

#if __CUDA_ARCH__ >= 800
PINNA_KERNEL(128) linear_mma_128x128(const __grid_constant__ LinearArguments op) {
  linear_tile<128, 128, 64, 64, 3>(op);
}
#else
PINNA_KERNEL(256) linear_mma_128x128(const __grid_constant__ LinearArguments op) {
  linear_tile<128, 128, 64, 32, 2>(op);
}
#endif

}  // namespace pinna::cuda
