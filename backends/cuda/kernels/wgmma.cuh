// Wrappers for wgmma, Hopper's asynchronous matrix multiply. A warpgroup of four warps issues it for 64 output rows,
// and can do other work while the tensor cores run.
#pragma once

#include "backends/cuda/kernels/hopper.cuh"
#include "backends/cuda/kernels/wgmma_instructions.cuh"

namespace pinna::cuda {

inline constexpr int warpgroup_tile_bytes = warpgroup_rows * tile_row_bytes;

// Returns wgmma's shared-memory descriptor for a tile with the 128-byte swizzle, which must be aligned to 1024 bytes.
// The address is in the low bits in units of 16 bytes, so adding n to the descriptor advances it by 16 n bytes.
PINNA_INLINE uint64_t matrix_descriptor(const void* tile) {
  constexpr uint64_t eight_rows = 8 * tile_row_bytes / 16;
  constexpr uint64_t swizzle_128 = uint64_t{1} << 62;
  return (shared_address(tile) & 0x3ffff) / 16 | eight_rows << 16 | eight_rows << 32 | swizzle_128;
}

// Stops the compiler from moving accesses to the accumulators across this point, as it does not know that wgmma writes
// them asynchronously.
template <int Count>
PINNA_INLINE void fence_accumulators(float (&accumulators)[Count][4]) {
#pragma unroll
  for (int i = 0; i < Count * 4; ++i) asm volatile("" : "+f"(accumulators[i / 4][i % 4])::"memory");
}

template <int Count>
PINNA_INLINE void fence_accumulators(int (&accumulators)[Count][4]) {
#pragma unroll
  for (int i = 0; i < Count * 4; ++i) asm volatile("" : "+r"(accumulators[i / 4][i % 4])::"memory");
}

PINNA_INLINE void wgmma_fence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
PINNA_INLINE void wgmma_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

// Waits until at most `Pending` committed groups of wgmma instructions are unfinished.
template <int Pending = 0>
PINNA_INLINE void wgmma_wait() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

// Starts accumulators = A B^T over one K tile in shared memory, or adds that product to them.
template <class Accumulator, int Count>
PINNA_INLINE void wgmma_k_tile(Accumulator (&accumulators)[Count][4], const void* a, const void* b, bool accumulate) {
  const uint64_t a_descriptor = matrix_descriptor(a);
  const uint64_t b_descriptor = matrix_descriptor(b);
  wgmma_fence();
#pragma unroll
  for (int step = 0; step < tile_k / 16; ++step)
    wgmma(accumulators, a_descriptor + 2 * step, b_descriptor + 2 * step, accumulate || step > 0);
  wgmma_commit();
}

}  // namespace pinna::cuda
