// A thin layer over the widest vectors of the instruction set being compiled. Arithmetic uses the vector extensions of
// GCC and Clang, and only operations without an operator are written in intrinsics for each instruction set.
//
// Code in this folder must avoid inline functions from outside its instruction set's namespace, including the standard
// library's. The linker keeps one copy of such a function, and might choose one with instructions that the processor
// lacks.
#pragma once

#include <cstdint>
#include <utility>

#if defined(__AVX2__)
// GCC 12 warns about its own header's deliberately undefined vectors.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop
#elif defined(__aarch64__)
#include <arm_neon.h>
#else
#include <emmintrin.h>

#include "core/half.h"
#endif

#define PINNA_INLINE [[gnu::always_inline]] inline
#define PINNA_UNROLL _Pragma("GCC unroll 32")

namespace pinna::cpu::PINNA_INSTRUCTION_SET {

#if defined(__AVX512F__)
inline constexpr int lanes = 16;
inline constexpr int registers = 32;
#elif defined(__AVX2__)
inline constexpr int lanes = 8;
inline constexpr int registers = 16;
#elif defined(__aarch64__)
inline constexpr int lanes = 4;
inline constexpr int registers = 32;
#else
inline constexpr int lanes = 4;
inline constexpr int registers = 16;
#endif

using F32 [[gnu::vector_size(4 * lanes)]] = float;
using I32 [[gnu::vector_size(4 * lanes)]] = int32_t;
using U32 [[gnu::vector_size(4 * lanes)]] = uint32_t;
using U16 [[gnu::vector_size(4 * lanes)]] = uint16_t;  // This type has 2 * lanes elements.

inline constexpr float infinity = __builtin_inff();

// ---- Unaligned loads and stores, and bit casts

template <class T>
PINNA_INLINE T load(const void* from) {
  T value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
PINNA_INLINE void store(void* to, T value) {
  __builtin_memcpy(to, &value, sizeof value);
}

template <class To, class From>
PINNA_INLINE To as(From value) {
  return __builtin_bit_cast(To, value);
}

// Stores a value of 16 bytes or more at an address aligned to its size, bypassing the CPU caches. No fence is needed,
// because a thread reports its finished tiles with a locked instruction, which orders these stores.
template <class T>
PINNA_INLINE void store_non_temporal(void* to, T value) {
#if defined(__AVX2__)
  asm("vmovntps %1, %0" : "=m"(*static_cast<T*>(to)) : "v"(value));
#else
  store(to, value);
#endif
}

// ---- Operations that each instruction set implements with its own intrinsics

#if defined(__AVX512F__)

PINNA_INLINE F32 multiply_add(F32 a, F32 b, F32 c) { return _mm512_fmadd_ps(a, b, c); }
PINNA_INLINE bool any(I32 mask) { return _mm512_movepi32_mask(as<__m512i>(mask)) != 0; }
PINNA_INLINE I32 load_int8(const void* from) { return as<I32>(_mm512_cvtepi8_epi32(load<__m128i>(from))); }
PINNA_INLINE U32 load_uint16(const void* from) { return as<U32>(_mm512_cvtepu16_epi32(load<__m256i>(from))); }
PINNA_INLINE void store_uint16(void* to, U32 values) { store(to, _mm512_cvtepi32_epi16(as<__m512i>(values))); }
PINNA_INLINE F32 load_f16(const void* from) { return _mm512_cvtph_ps(load<__m256i>(from)); }
PINNA_INLINE auto narrow_f16(F32 values) { return _mm512_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT); }
PINNA_INLINE float widen_f16(uint16_t half) { return _cvtsh_ss(half); }

#elif defined(__AVX2__)

PINNA_INLINE F32 multiply_add(F32 a, F32 b, F32 c) { return _mm256_fmadd_ps(a, b, c); }
PINNA_INLINE bool any(I32 mask) { return _mm256_movemask_ps(as<F32>(mask)) != 0; }
PINNA_INLINE I32 load_int8(const void* from) { return as<I32>(_mm256_cvtepi8_epi32(_mm_loadu_si64(from))); }
PINNA_INLINE U32 load_uint16(const void* from) { return as<U32>(_mm256_cvtepu16_epi32(load<__m128i>(from))); }
PINNA_INLINE void store_uint16(void* to, U32 values) {
  const auto wide = as<__m256i>(values);
  store(to, _mm_packus_epi32(_mm256_castsi256_si128(wide), _mm256_extracti128_si256(wide, 1)));
}
PINNA_INLINE F32 load_f16(const void* from) { return _mm256_cvtph_ps(load<__m128i>(from)); }
PINNA_INLINE auto narrow_f16(F32 values) { return _mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT); }
PINNA_INLINE float widen_f16(uint16_t half) { return _cvtsh_ss(half); }

#elif defined(__aarch64__)

PINNA_INLINE F32 multiply_add(F32 a, F32 b, F32 c) { return vfmaq_f32(c, a, b); }
PINNA_INLINE bool any(I32 mask) { return vmaxvq_u32(as<uint32x4_t>(mask)) != 0; }
PINNA_INLINE I32 load_int8(const void* from) {
  return vmovl_s16(vget_low_s16(vmovl_s8(vcreate_s8(load<uint32_t>(from)))));
}
PINNA_INLINE U32 load_uint16(const void* from) { return vmovl_u16(load<uint16x4_t>(from)); }
PINNA_INLINE void store_uint16(void* to, U32 values) { store(to, vmovn_u32(values)); }
PINNA_INLINE F32 load_f16(const void* from) { return vcvt_f32_f16(load<float16x4_t>(from)); }
PINNA_INLINE auto narrow_f16(F32 values) { return vcvt_f16_f32(values); }
PINNA_INLINE float widen_f16(uint16_t half) { return as<__fp16>(half); }

#else

PINNA_INLINE F32 multiply_add(F32 a, F32 b, F32 c) { return a * b + c; }
PINNA_INLINE bool any(I32 mask) { return _mm_movemask_ps(as<F32>(mask)) != 0; }
PINNA_INLINE I32 load_int8(const void* from) {
  const __m128i bytes = _mm_cvtsi32_si128(load<int32_t>(from));
  const __m128i pairs = _mm_unpacklo_epi8(bytes, bytes);
  return as<I32>(_mm_unpacklo_epi16(pairs, pairs)) >> 24;
}
PINNA_INLINE U32 load_uint16(const void* from) { return as<U32>(_mm_unpacklo_epi16(_mm_loadu_si64(from), __m128i{})); }
PINNA_INLINE void store_uint16(void* to, U32 values) {
  const auto sign_extended = as<__m128i>(as<I32>(values << 16) >> 16);
  store(to, _mm_packs_epi32(sign_extended, sign_extended)[0]);
}
PINNA_INLINE F32 load_f16(const void* from) {
  // SSE2 has no f16 conversion. A normal number moves its fields into place and changes its exponent bias from 15 to
  // 127, a subnormal is converted as an integer, and infinity and NaN get an exponent of all ones.
  constexpr int f16_min_normal = 0x400;
  constexpr int f16_infinity = 0x7c00;
  constexpr int f32_infinity = 0x7f800000;
  const U32 halves = load_uint16(from);
  const I32 unsigned_bits = as<I32>(halves & 0x7fffU);
  const I32 normal = (unsigned_bits << 13) + ((127 - 15) << 23);
  const I32 subnormal = as<I32>(__builtin_convertvector(unsigned_bits, F32) * 0x1p-24F);
  const I32 magnitude =
      (unsigned_bits < f16_min_normal ? subnormal : normal) | ((unsigned_bits >= f16_infinity) & f32_infinity);
  return as<F32>(as<U32>(magnitude) | (halves & 0x8000U) << 16);
}
PINNA_INLINE uint64_t narrow_f16(F32 values) {
  uint64_t halves = 0;
  for (int lane = 0; lane < lanes; ++lane) halves |= uint64_t{float_to_f16(values[lane])} << (16 * lane);
  return halves;
}
PINNA_INLINE float widen_f16(uint16_t half) { return f16_to_float(half); }

#endif

// ---- Operations that are the same for every instruction set

PINNA_INLINE F32 splat(float value) { return value - F32{}; }
PINNA_INLINE F32 to_float(I32 values) { return __builtin_convertvector(values, F32); }
PINNA_INLINE F32 magnitude(F32 values) { return as<F32>(as<U32>(values) & 0x7fffffffU); }

// `larger` and `smaller` return `b` where either operand is NaN, as x86's maxps and minps do.
template <class T>
PINNA_INLINE T larger(T a, T b) {
  return a > b ? a : b;
}
template <class T>
PINNA_INLINE T smaller(T a, T b) {
  return a < b ? a : b;
}

// Adding this constant to a float of magnitude below 2^22 rounds it to the nearest integer, and leaves that integer in
// the low mantissa bits of the sum.
inline constexpr float rounding_magic = 0x1.8p23F;

// Returns the vector whose lane i is of_lane(i).
template <class Vector, class Function>
PINNA_INLINE Vector generate(Function of_lane) {
  return [&]<int... lane>(std::integer_sequence<int, lane...>) {
    return Vector{of_lane(lane)...};
  }(std::make_integer_sequence<int, lanes>());
}

PINNA_INLINE I32 lane_numbers() {
  return generate<I32>([](int lane) { return lane; });
}

// Returns the vector whose lane i is lane i ^ distance of `values`: one butterfly exchange.
template <int distance, class Vector>
PINNA_INLINE Vector shuffle_xor(Vector values) {
#if defined(__clang__)
  return generate<Vector>([&](int lane) { return values[lane ^ distance]; });
#else
  return __builtin_shuffle(values, lane_numbers() ^ distance);
#endif
}

// Combines all lanes with a butterfly reduction, whose order is fixed. Every lane receives the result.
template <int distance = lanes / 2, class Vector, class Combine>
PINNA_INLINE Vector reduce_lanes(Vector values, Combine combine) {
  values = combine(values, shuffle_xor<distance>(values));
  if constexpr (distance > 1) return reduce_lanes<distance / 2>(values, combine);
  return values;
}

template <class Vector>
PINNA_INLINE Vector lane_sums(Vector values) {
  return reduce_lanes(values, [](Vector a, Vector b) { return a + b; });
}
PINNA_INLINE float sum_of(F32 values) { return lane_sums(values)[0]; }
PINNA_INLINE float largest_of(F32 values) {
  return reduce_lanes(values, [](F32 a, F32 b) { return larger(a, b); })[0];
}

template <int value>
struct Constant {
  constexpr operator int() const { return value; }
};

// Turns a run-time count of at least 1 into a template argument: calls `body` with Constant<min(count, limit)>.
template <int limit, class Body>
PINNA_INLINE void with_constant(int64_t count, Body body) {
  if constexpr (limit > 1) {
    if (count < limit) return with_constant<limit - 1>(count, body);
  }
  body(Constant<limit>());
}

}  // namespace pinna::cpu::PINNA_INSTRUCTION_SET
