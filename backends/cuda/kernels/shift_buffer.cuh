// Transformer-XL's relative shift for a warpgroup's 64 queries. Each warp stores its queries' products with two
// consecutive tiles of positions in shared memory, and reads each row back from the column at which it meets a key.
#pragma once

#include "backends/cuda/kernels/mma.cuh"

namespace pinna::cuda {

// The products lie in a ring of columns. A column has a float2 for each lane's upper and lower row. The lower row's
// shift is eight less, so the two are also read together.
class ShiftBuffer {
 public:
  static constexpr int tile_rows = RelativeAttentionArguments::tile_rows;
  using Scores = float[tile_rows / 8][4];

  PINNA_INLINE ShiftBuffer(char* start, int warp)
      : start_(start), shift_(warpgroup_rows - 1 - warp % warpgroup_warps * mma_m - fragment_row()) {}

  PINNA_INLINE char* start() const { return start_; }

  PINNA_INLINE void store(const Scores& products, int tile) const {
    __syncwarp();
#pragma unroll
    for (int second = 0; second < 2; ++second) {
      char* to = start_ + offset_of(tile % 2 * tile_rows + fragment_col() + second);
#pragma unroll
      for (int i = 0; i < tile_rows / 8; ++i)
        *reinterpret_cast<float2*>(to + i * fragment_bytes) = {products[i][second], products[i][2 + second]};
    }
    __syncwarp();
  }

  // Adds the terms of a step's keys, for which tiles `step` and `step + 1` must have been stored.
  PINNA_INLINE void add_to(Scores& scores, int step) const {
#pragma unroll
    for (int second = 0; second < 2; ++second) {
      const unsigned first = offset_of(step % 2 * tile_rows + shift_ + fragment_col() + second);
#pragma unroll
      for (int i = -1; i < tile_rows / 8; ++i) {
        const float2 pair = *reinterpret_cast<const float2*>(start_ + (first + i * fragment_bytes) % ring_bytes);
        if (i >= 0) scores[i][second] += pair.x;
        if (i + 1 < tile_rows / 8) scores[i + 1][2 + second] += pair.y;
      }
    }
  }

 private:
  static constexpr unsigned ring_bytes = shift_buffer_bytes;
  static constexpr int column_bytes = mma_m * sizeof(float);
  static constexpr int fragment_bytes = 8 * column_bytes;

  // The four lanes of a row are two columns apart, and the XOR puts those in different banks.
  PINNA_INLINE static unsigned offset_of(unsigned column) {
    return (column * column_bytes + fragment_row() * sizeof(float2)) ^ (column / 2 % 4 * 4 * sizeof(float2));
  }

  char* start_;
  int shift_;  // the column at which the lane's upper row meets a step's first key
};

}  // namespace pinna::cuda
