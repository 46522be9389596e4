// Wrappers for mma.sync, ldmatrix and cp.async, for Turing and later GPUs.
//
// A warp's accumulators are fragments of 16 rows by 8 columns. Each lane holds four values of a fragment: [0] and [1]
// are in row lane / 4, at column lane % 4 * 2 and the next, and [2] and [3] are eight rows below. The comments call
// these the lane's upper and lower row. wgmma's accumulators have the same layout.
#pragma once

#include "backends/cuda/kernels/common.cuh"

namespace pinna::cuda {

PINNA_INLINE int fragment_row() { return lane_index() / 4; }
PINNA_INLINE int fragment_col() { return lane_index() % 4 * 2; }

PINNA_INLINE uint32_t shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

// Returns the byte offset of a row's 16-byte piece in a shared-memory tile with the 128-byte swizzle. The XOR spreads
// the same piece of eight consecutive rows over all the banks, so that ldmatrix has no conflicts.
PINNA_INLINE int swizzled(int row, int piece) { return row * tile_row_bytes + (piece ^ row % 8) * 16; }

// Starts to copy 16 bytes to shared memory, or to write zeros if not `wanted`. Turing has no cp.async and copies
// synchronously.
PINNA_INLINE void cp_async(void* to, const void* from, bool wanted = true) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(to)), "l"(from),
               "r"(wanted ? 16 : 0)
               : "memory");
#else
  *static_cast<uint4*>(to) = wanted ? *static_cast<const uint4*>(from) : uint4{};
#endif
}

PINNA_INLINE void cp_async_commit() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Waits until at most `Pending` of this thread's committed groups of copies are unfinished.
template <int Pending = 0>
PINNA_INLINE void cp_async_wait() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
#endif
}

// Loads four 8 x 8 f16 matrices from shared memory. Lanes 8 i to 8 i + 7 supply the addresses of matrix i's rows.
PINNA_INLINE uint4 ldmatrix(const char* row) {
  uint4 out;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(out.x), "=r"(out.y), "=r"(out.z), "=r"(out.w)
               : "r"(shared_address(row))
               : "memory");
  return out;
}

// Loads a 16 x 16 A fragment from a swizzled tile. `step` selects which 16 values of K.
PINNA_INLINE uint4 load_a_fragment(const char* tile, int first_row, int step) {
  return ldmatrix(tile + first_row * tile_row_bytes + swizzled(lane_index() % 16, 2 * step + lane_index() / 16));
}

// Loads two B fragments, (x, y) and (z, w), from a swizzled tile in which each row belongs to one output column. `step`
// selects which 16 values of K.
PINNA_INLINE uint4 load_b_fragments(const char* tile, int first_row, int step) {
  const int lane = lane_index();
  return ldmatrix(tile + first_row * tile_row_bytes + swizzled(lane / 16 * 8 + lane % 8, 2 * step + lane / 8 % 2));
}

// Loads two B fragments from a swizzled tile whose rows run along K, as attention's V does. `pair` selects which 16
// output columns.
PINNA_INLINE uint4 load_b_fragments_transposed(const char* tile, int first_row, int pair) {
  const char* row = tile + first_row * tile_row_bytes + swizzled(lane_index() % 16, 2 * pair + lane_index() / 16);
  uint4 out;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(out.x), "=r"(out.y), "=r"(out.z), "=r"(out.w)
               : "r"(shared_address(row))
               : "memory");
  return out;
}

// Adds A (16 x 16) times B (16 x 8) to a fragment. Turing needs two instructions with a K of 8.
PINNA_INLINE void mma(float (&accumulators)[4], uint4 a, uint32_t b_low, uint32_t b_high) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, "
      "%3};"
      : "+f"(accumulators[0]), "+f"(accumulators[1]), "+f"(accumulators[2]), "+f"(accumulators[3])
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b_low), "r"(b_high));
#else
  asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%8}, {%0, %1, %2, %3};"
      "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%6, %7}, {%9}, {%0, %1, %2, %3};"
      : "+f"(accumulators[0]), "+f"(accumulators[1]), "+f"(accumulators[2]), "+f"(accumulators[3])
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b_low), "r"(b_high));
#endif
}

// The same for int8, with a K of 32. Its fragments have the same bytes in the same lanes. Turing needs four
// instructions.
PINNA_INLINE void mma(int (&accumulators)[4], uint4 a, uint32_t b_low, uint32_t b_high) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+r"(accumulators[0]), "+r"(accumulators[1]), "+r"(accumulators[2]), "+r"(accumulators[3])
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b_low), "r"(b_high));
#else
  asm("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0, %1}, {%4}, {%8}, {%0, %1};"
      "mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%2, %3}, {%5}, {%8}, {%2, %3};"
      "mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0, %1}, {%6}, {%9}, {%0, %1};"
      "mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%2, %3}, {%7}, {%9}, {%2, %3};"
      : "+r"(accumulators[0]), "+r"(accumulators[1]), "+r"(accumulators[2]), "+r"(accumulators[3])
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b_low), "r"(b_high));
#endif
}

// Accumulates into fragment `first` and the next, with the two B fragments that load_b_fragments returns.
template <class Accumulator, int Count>
PINNA_INLINE void mma_pair(Accumulator (&accumulators)[Count][4], int first, uint4 a, uint4 b) {
  mma(accumulators[first], a, b.x, b.y);
  mma(accumulators[first + 1], a, b.z, b.w);
}

// Rounds two adjacent accumulator fragments to f16. The result has the layout of an A fragment.
PINNA_INLINE uint4 pack_fragments(const float (&first)[4], const float (&second)[4]) {
  return {pack_halves(first[0], first[1]), pack_halves(first[2], first[3]), pack_halves(second[0], second[1]),
          pack_halves(second[2], second[3])};
}

// Takes a lane's f16 pairs from one row of two adjacent fragments, and exchanges one with the neighbouring lane. The
// result is four consecutive values from column traded_col() on, so that four lanes' stores fill a 32-byte sector.
PINNA_INLINE uint2 trade_halves(uint32_t first, uint32_t second) {
  const bool odd = lane_index() % 2;
  const uint32_t traded = __shfl_xor_sync(whole_warp, odd ? first : second, 1);
  return odd ? uint2{traded, second} : uint2{first, traded};
}

PINNA_INLINE int traded_col() { return lane_index() % 2 ? fragment_col() + 6 : fragment_col(); }

// Stores the result of pack_fragments to global memory. `upper` and `lower` point at the 16 columns in the lane's two
// rows; a null row is skipped.
PINNA_INLINE void store_halves(uint4 packed, __half* upper, __half* lower) {
  const auto store_row = [&](uint2 four, __half* row) {
    if (row != nullptr) *reinterpret_cast<uint2*>(row + traded_col()) = four;
  };
  store_row(trade_halves(packed.x, packed.z), upper);
  store_row(trade_halves(packed.y, packed.w), lower);
}

}  // namespace pinna::cuda
