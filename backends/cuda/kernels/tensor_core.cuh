// mma.sync and what feeds it, from Turing on.
//
// A warp's sums are fragments of 16 rows by 8 columns. A lane holds [0] and [1] in row lane / 4, at column
// lane % 4 * 2 and the next, and [2] and [3] eight rows below. wgmma's sums have the same layout.
#pragma once

#include "backends/cuda/kernels/common.cuh"

namespace pinna::cuda {

inline constexpr int tile_row_bytes = 128;

PINNA_INLINE int fragment_row() { return lane_index() / 4; }
PINNA_INLINE int fragment_col() { return lane_index() % 4 * 2; }

PINNA_INLINE uint32_t shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

// Where a 16-byte piece lies in a tile of rows of 64 halves, so that a column of pieces covers all banks.
PINNA_INLINE int swizzled(int row, int piece) { return row * tile_row_bytes + (piece ^ row % 8) * 16; }

// Copies 16 bytes to shared memory, or writes zeros. Turing does it at once.
PINNA_INLINE void start_copy(void* to, const void* from, bool wanted = true) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(to)), "l"(from),
               "r"(wanted ? 16 : 0)
               : "memory");
#else
  *static_cast<uint4*>(to) = wanted ? *static_cast<const uint4*>(from) : uint4{};
#endif
}

PINNA_INLINE void close_copy_group() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Awaits this thread's groups of copies, but for the latest `Pending`.
template <int Pending = 0>
PINNA_INLINE void await_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
#endif
}

// Four 8 x 8 matrices: lanes 8 i to 8 i + 7 point at the rows of the i-th.
PINNA_INLINE uint4 load_matrices(const char* row) {
  uint4 out;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(out.x), "=r"(out.y), "=r"(out.z), "=r"(out.w)
               : "r"(shared_address(row))
               : "memory");
  return out;
}

// The left operand: 16 rows of a swizzled tile, and its `step`-th 16 columns.
PINNA_INLINE uint4 load_left(const char* tile, int first_row, int step) {
  return load_matrices(tile + first_row * tile_row_bytes + swizzled(lane_index() % 16, 2 * step + lane_index() / 16));
}

// Right operands for two fragments, (x, y) and (z, w), whose columns are 16 rows of a swizzled tile.
PINNA_INLINE uint4 load_right(const char* tile, int first_row, int step) {
  const int lane = lane_index();
  return load_matrices(tile + first_row * tile_row_bytes + swizzled(lane / 16 * 8 + lane % 8, 2 * step + lane / 8 % 2));
}

// The same where the tile's rows are what is summed over, and `pair` picks 16 of its columns.
PINNA_INLINE uint4 load_right_transposed(const char* tile, int first_row, int pair) {
  const char* row = tile + first_row * tile_row_bytes + swizzled(lane_index() % 16, 2 * pair + lane_index() / 16);
  uint4 out;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(out.x), "=r"(out.y), "=r"(out.z), "=r"(out.w)
               : "r"(shared_address(row))
               : "memory");
  return out;
}

// sums += left (16 x 16) times right (16 x 8)
PINNA_INLINE void multiply(float (&sums)[4], uint4 left, uint32_t right_low, uint32_t right_high) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, "
      "%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(left.x), "r"(left.y), "r"(left.z), "r"(left.w), "r"(right_low), "r"(right_high));
#else
  asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%8}, {%0, %1, %2, %3};"
      "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%6, %7}, {%9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(left.x), "r"(left.y), "r"(left.z), "r"(left.w), "r"(right_low), "r"(right_high));
#endif
}

// Fragments `first` and the next, with the result of load_right.
template <int Count>
PINNA_INLINE void multiply_pair(float (&sums)[Count][4], int first, uint4 left, uint4 right) {
  multiply(sums[first], left, right.x, right.y);
  multiply(sums[first + 1], left, right.z, right.w);
}

// Two neighbouring fragments as f16: the four matrices of a left operand.
PINNA_INLINE uint4 pack_fragments(const float (&first)[4], const float (&second)[4]) {
  return {pack_halves(first[0], first[1]), pack_halves(first[2], first[3]), pack_halves(second[0], second[1]),
          pack_halves(second[2], second[3])};
}

// Stores the result of pack_fragments. `upper` and `lower` are the 16 columns in the lane's two rows, or null. Lanes
// first trade with their neighbours, so that four of them write a whole sector.
PINNA_INLINE void store_halves(uint4 packed, __half* upper, __half* lower) {
  const bool odd = lane_index() % 2;
  const int col = odd ? fragment_col() + 6 : fragment_col();
  const auto store_row = [&](uint32_t first, uint32_t second, __half* row) {
    const uint32_t traded = __shfl_xor_sync(whole_warp, odd ? first : second, 1);
    if (row != nullptr) *reinterpret_cast<uint2*>(row + col) = odd ? uint2{traded, second} : uint2{first, traded};
  };
  store_row(packed.x, packed.z, upper);
  store_row(packed.y, packed.w, lower);
}

}  // namespace pinna::cuda
