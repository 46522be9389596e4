// The keys by which top-k compares values. A key holds a value's rank in its high half and the complement of its id in
// its low half. Keys are thus unique, ties go to the lower id, and each round of top-k takes the greatest key below the
// previous round's.
#pragma once

#include "backends/cuda/kernels/common.cuh"

namespace pinna::cuda {

inline constexpr uint64_t no_key = 0;
inline constexpr uint64_t above_all_keys = ~uint64_t{0};

// NaN ranks above everything.
PINNA_INLINE uint64_t sort_key_of(float rank, int id) {
  constexpr uint32_t nan_bits = 0x7fc00000U;
  const uint32_t bits = rank != rank ? nan_bits : __float_as_uint(rank + 0.0F);  // Adding 0 makes -0 tie with +0.
  // This maps a float's bits to an unsigned integer with the same order.
  const uint32_t ordered = bits >> 31 ? ~bits : bits | 0x80000000U;
  return uint64_t{ordered} << 32 | ~static_cast<uint32_t>(id);
}

// A token whose rank is minus infinity or NaN is never a candidate.
PINNA_INLINE uint64_t candidate_key(float rank, int id) { return rank > -INFINITY ? sort_key_of(rank, id) : no_key; }

PINNA_INLINE int id_of(uint64_t key) { return ~static_cast<uint32_t>(key); }

PINNA_INLINE uint64_t best_below(uint64_t bound, uint64_t best, uint64_t key) {
  return key < bound && key > best ? key : best;
}

}  // namespace pinna::cuda
