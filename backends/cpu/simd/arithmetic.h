// The multiply-accumulate step of each number format, and the register blocking of the microkernels that use it.
//
// `start` returns an accumulator's initial value, given the zero-point compensation in A's footer. `add` multiplies one
// broadcast lane of A by one k-row of B, and accumulates. `total` converts a finished accumulator to f32.
#pragma once

#include "backends/cpu/simd/formats.h"

namespace pinna::cpu::PINNA_INSTRUCTION_SET {

inline constexpr int nr_vectors = 2;
inline constexpr int nr = nr_vectors * lanes;
// Three quarters of the registers hold accumulators.
template <class Arithmetic>
inline constexpr int mr_of = registers * 3 / 4 / nr_vectors / (sizeof(typename Arithmetic::Accumulator) / sizeof(F32));

template <int rows, class Body>
PINNA_INLINE void for_each_accumulator(Body body) {
  PINNA_UNROLL
  for (int row = 0; row < rows; ++row) {
    PINNA_UNROLL
    for (int vector = 0; vector < nr_vectors; ++vector) body(row, vector);
  }
}

struct KRow {
  U32 first;
  U32 second;
};

template <class Vector>
struct PlainAccumulator {
  using Accumulator = Vector;
  PINNA_INLINE static Accumulator start(const PackedLane* /*compensation*/) { return Accumulator{}; }
  PINNA_INLINE static F32 total(Accumulator accumulator) { return __builtin_convertvector(accumulator, F32); }
};

struct F32Arithmetic : PlainAccumulator<F32> {
  using Format = F32Format;
  PINNA_INLINE static void add(Accumulator (&accumulators)[2], U32 a, KRow b) {
    accumulators[0] = multiply_add(as<F32>(a), as<F32>(b.first), accumulators[0]);
    accumulators[1] = multiply_add(as<F32>(a), as<F32>(b.second), accumulators[1]);
  }
};

#if defined(__x86_64__)

// The integer steps are in assembly, because GCC copies and spills the accumulators when the loop uses intrinsics.
#if defined(__AVX512VNNI__)
#define PINNA_VNNI(instruction) instruction " %2, %3, %0; " instruction " %2, %4, %1"
#elif defined(__AVXVNNI__)
#define PINNA_VNNI(instruction) "%{vex%} " instruction " %2, %3, %0; %{vex%} " instruction " %2, %4, %1"
#endif
#define PINNA_MULTIPLY_THEN_ADD(multiply, add) \
  multiply " %3, %4, %2; " multiply " %3, %5, %3; " add " %2, %0, %0; " add " %3, %1, %1"

struct Int16Arithmetic : PlainAccumulator<I32> {
  using Format = Int16Format;
  PINNA_INLINE static void add(Accumulator (&accumulators)[2], U32 a, KRow b) {
#if defined(PINNA_VNNI)
    asm(PINNA_VNNI("vpdpwssd") : "+&v"(accumulators[0]), "+&v"(accumulators[1]) : "v"(a), "v"(b.first), "v"(b.second));
#elif defined(__AVX2__)
    U32 products;
    asm(PINNA_MULTIPLY_THEN_ADD("vpmaddwd", "vpaddd")
        : "+v"(accumulators[0]), "+v"(accumulators[1]), "=&v"(products), "+&v"(a)
        : "v"(b.first), "v"(b.second));
#else
    U32 copy = a;
    asm("pmaddwd %4, %2; pmaddwd %5, %3; paddd %2, %0; paddd %3, %1"
        : "+x"(accumulators[0]), "+x"(accumulators[1]), "+&x"(copy), "+&x"(a)
        : "x"(b.first), "x"(b.second));
#endif
  }
};

#if defined(PINNA_VNNI)

struct Int8Arithmetic : PlainAccumulator<I32> {
  using Format = Int8Format<Int8Dot::s8_u8_s32>;
  PINNA_INLINE static Accumulator start(const PackedLane* compensation) { return as<I32>(U32{} + *compensation); }
  PINNA_INLINE static void add(Accumulator (&accumulators)[2], U32 a, KRow b) {
    asm(PINNA_VNNI("vpdpbusd") : "+&v"(accumulators[0]), "+&v"(accumulators[1]) : "v"(a), "v"(b.first), "v"(b.second));
  }
};

#elif defined(__AVX2__)

struct Int8Arithmetic {
  using Format = Int8Format<Int8Dot::s8_u8_s16>;
  using Accumulator = U16;
  PINNA_INLINE static Accumulator start(const PackedLane* compensation) { return as<U16>(U32{} + *compensation); }
  PINNA_INLINE static void add(Accumulator (&accumulators)[2], U32 a, KRow b) {
    U32 products;
    asm(PINNA_MULTIPLY_THEN_ADD("vpmaddubsw", "vpaddw")
        : "+v"(accumulators[0]), "+v"(accumulators[1]), "=&v"(products), "+&v"(a)
        : "v"(b.first), "v"(b.second));
  }
  // Adds both int16 halves of each lane to an int32 total, which stays in memory because no register is free for it.
  PINNA_INLINE static void widen_into(I32& wide, Accumulator accumulator) {
    static constexpr U16 ones = U16{} + 1;
    asm("vpmaddwd %2, %1, %1; vpaddd %0, %1, %1; vmovups %1, %0" : "+m"(wide), "+v"(accumulator) : "m"(ones));
  }
};

#else

using Int8Arithmetic = Int16Arithmetic;  // SSE2 has no int8 multiply.

#endif

#else  // NEON

struct Int16Arithmetic {
  using Format = Int16Format;
  // NEON's widening multiply-add does not add pairs, so each half of a lane has its own accumulator until `total`.
  struct Accumulator {
    int32x4_t low;
    int32x4_t high;

    PINNA_INLINE void add(int16x8_t a, int16x8_t b) {
      low = vmlal_s16(low, vget_low_s16(a), vget_low_s16(b));
      high = vmlal_high_s16(high, a, b);
    }
  };
  PINNA_INLINE static Accumulator start(const PackedLane* /*compensation*/) { return Accumulator{}; }
  PINNA_INLINE static void add(Accumulator (&accumulators)[2], U32 a, KRow b) {
    accumulators[0].add(as<int16x8_t>(a), as<int16x8_t>(b.first));
    accumulators[1].add(as<int16x8_t>(a), as<int16x8_t>(b.second));
  }
  PINNA_INLINE static F32 total(Accumulator accumulator) {
    return to_float(vpaddq_s32(accumulator.low, accumulator.high));
  }
};

#if defined(__ARM_FEATURE_DOTPROD)

struct Int8Arithmetic : PlainAccumulator<I32> {
  using Format = Int8Format<Int8Dot::s8_s8_s32>;
  PINNA_INLINE static void add(Accumulator (&accumulators)[2], U32 a, KRow b) {
    accumulators[0] = vdotq_s32(accumulators[0], as<int8x16_t>(a), as<int8x16_t>(b.first));
    accumulators[1] = vdotq_s32(accumulators[1], as<int8x16_t>(a), as<int8x16_t>(b.second));
  }
};

#else

using Int8Arithmetic = Int16Arithmetic;  // NEON has no int8 dot product without this extension.

#endif
#endif

}  // namespace pinna::cpu::PINNA_INSTRUCTION_SET
