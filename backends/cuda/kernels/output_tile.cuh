// How gemm_hopper.cu passes a warp's results through shared memory to TMA. `Layout` is that file's.
#pragma once

#include "backends/cuda/kernels/fragment_epilogue.cuh"
#include "backends/cuda/kernels/hopper.cuh"

namespace pinna::cuda {

// A warp's 16 output rows in shared memory, from where TMA stores them. Any residual is loaded into the same memory
// first. The rows are swizzled if they are a multiple of 128 bytes long; other lengths already spread them over the
// banks well enough.
template <class Layout>
class OutputTile {
 public:
  PINNA_INLINE OutputTile(const HopperGemmArguments& op, Layout layout, int warp)
      : op_(op), data_(layout.output(warp)), residual_barrier_(layout.barriers()[warp]) {}

  // Waits until the previous tile's TMA store has read this memory, and then starts to load any residual.
  PINNA_INLINE void prepare(TileOrigin origin) const {
    if (elect_one()) {
      tma_store_wait();
      if (has_residual()) {
        residual_barrier_.arrive_expect_tx(mma_m * row_bytes);
        for_each_box(origin, [&](char* box, TmaCoordinates coordinates) {
          tma_load(box, op_.residual, coordinates, residual_barrier_);
        });
      }
    }
    __syncwarp();
  }

  PINNA_INLINE void store(const float (&accumulators)[Layout::cols / 8][4], TileOrigin origin) {
    if constexpr (Layout::result == Element::f32) {
      if (has_residual()) residual_barrier_.wait(rounds_++ % 2);
#pragma unroll
      for (int i = 0; i < Layout::cols / 4; ++i) {
        auto& pair = *reinterpret_cast<float2*>(at(fragment_row() + i % 2 * 8, i / 2 * 32, fragment_col() * 4));
        const float2 residual = has_residual() ? pair : float2{};
        pair = {accumulators[i / 2][i % 2 * 2] + residual.x, accumulators[i / 2][i % 2 * 2 + 1] + residual.y};
      }
    } else {
#pragma unroll
      for (int pair = 0; pair < Layout::cols / 16; ++pair) {
        stmatrix(at(lane_index() % 16, pair * 32, lane_index() / 16 * 16),
                 pack_fragments(accumulators[2 * pair], accumulators[2 * pair + 1]));
      }
    }
    fence_async_proxy();
    __syncwarp();
    if (elect_one())
      for_each_box(origin, [&](char* box, TmaCoordinates coordinates) { tma_store(op_.out, coordinates, box); });
  }

 private:
  static constexpr int row_bytes = Layout::cols * Layout::element_bytes;
  static constexpr int box_row_bytes = output_box_row_bytes(row_bytes);

  PINNA_INLINE bool has_residual() const {
    return Layout::result == Element::f32 && op_.epilogue.residual.data != nullptr;
  }

  // Returns the address of byte `first + within` of a row. `first` is a multiple of 32 and `within` is below 32, so the
  // swizzle can treat them separately, and the compiler can fold the constant `first`.
  PINNA_INLINE char* at(int row, int first, int within) const {
    if constexpr (box_row_bytes != tile_row_bytes) return data_ + row * row_bytes + within + first;
    return data_ + first / tile_row_bytes * 16 * tile_row_bytes +
           ((row * tile_row_bytes + within) ^ (row % 8 * 16) ^ (first % tile_row_bytes));
  }

  template <class Visit>
  PINNA_INLINE void for_each_box(TileOrigin origin, Visit visit) const {
#pragma unroll
    for (int first = 0; first < row_bytes; first += box_row_bytes) {
      visit(data_ + 16 * first, TmaCoordinates{origin.col + first / Layout::element_bytes, origin.row});
    }
  }

  const HopperGemmArguments& op_;
  char* data_;
  Mbarrier& residual_barrier_;
  int rounds_ = 0;
};

// The same for the wide f32 tiles of is_stored_in_halves. TMA adds each half to the output, which holds the residual.
template <class Layout>
class HalvedOutputTile {
 public:
  PINNA_INLINE HalvedOutputTile(const HopperGemmArguments& op, Layout layout, int warp)
      : op_(op), data_(reinterpret_cast<float*>(layout.output(warp))) {}

  PINNA_INLINE void prepare(TileOrigin) const {}

  PINNA_INLINE void store(const float (&accumulators)[Layout::cols / 8][4], TileOrigin origin) const {
    constexpr int cols = Layout::cols / 2;
    static_assert(Layout::result == Element::f32 && output_box_row_bytes(4 * cols) == 4 * cols);
#pragma unroll
    for (int first = 0; first < Layout::cols; first += cols) {
      if (elect_one()) tma_store_wait();
      __syncwarp();
#pragma unroll
      for (int i = 0; i < cols / 4; ++i) {
        const float* pair = &accumulators[first / 8 + i / 2][i % 2 * 2];
        float* to = data_ + (fragment_row() + i % 2 * 8) * cols + i / 2 * 8 + fragment_col();
        *reinterpret_cast<float2*>(to) = {pair[0], pair[1]};
      }
      fence_async_proxy();
      __syncwarp();
      if (elect_one()) tma_add(op_.out, {origin.col + first, origin.row}, data_);
    }
  }

 private:
  const HopperGemmArguments& op_;
  float* data_;
};

}  // namespace pinna::cuda
