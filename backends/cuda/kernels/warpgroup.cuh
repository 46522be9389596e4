// wgmma: products of 64 rows that four warps start together and that run while they do other things. Hopper only.
#pragma once

#include "backends/cuda/kernels/hopper.cuh"
#include "warpgroup_products.cuh"

namespace pinna::cuda {

inline constexpr int warpgroup_warps = warpgroup_size / warp_size;
inline constexpr int warpgroup_tile_bytes = warpgroup_rows * tile_row_bytes;

// The descriptor of a swizzled tile that starts on 1024 bytes. Adding n moves it on by 16 n bytes.
PINNA_INLINE uint64_t describe_tile(const void* tile) {
  constexpr uint64_t eight_rows = 8 * tile_row_bytes / 16;
  constexpr uint64_t swizzle_128 = uint64_t{1} << 62;
  return (shared_address(tile) & 0x3ffff) / 16 | eight_rows << 16 | eight_rows << 32 | swizzle_128;
}

// Keeps the compiler from moving uses of the sums across the point.
template <int Count>
PINNA_INLINE void pin(float (&sums)[Count][4]) {
#pragma unroll
  for (int i = 0; i < Count * 4; ++i) asm volatile("" : "+f"(sums[i / 4][i % 4])::"memory");
}

PINNA_INLINE void open_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
PINNA_INLINE void close_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

// Awaits the groups of products, but for the latest `Pending`.
template <int Pending = 0>
PINNA_INLINE void await_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

// Starts sums = left right^T, over two tiles 64 deep, or adds that to the sums.
template <int Count>
PINNA_INLINE void start_tile_product(float (&sums)[Count][4], const void* left, const void* right, bool add) {
  const uint64_t left_tile = describe_tile(left);
  const uint64_t right_tile = describe_tile(right);
  open_products();
#pragma unroll
  for (int step = 0; step < 4; ++step)
    start_product(sums, left_tile + 2 * step, right_tile + 2 * step, add || step > 0);
  close_products();
}

}  // namespace pinna::cuda
