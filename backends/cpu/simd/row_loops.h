// Loops over rows of any float type, length and alignment, one Quad at a time. A loop's body is a generic lambda that
// receives its position in the row as a FullQuad or a PartialQuad, and reads and writes through that position.
#pragma once

#include "backends/cpu/kernels.h"
#include "backends/cpu/simd/quad.h"

namespace pinna::cpu::PINNA_INSTRUCTION_SET {

PINNA_INLINE FloatPointer floats(const float* data) { return {const_cast<float*>(data), DType::f32}; }

PINNA_INLINE FloatPointer advanced(FloatPointer from, int64_t elements) {
  return {static_cast<char*>(from.data) + elements * (from.type == DType::f32 ? 4 : 2), from.type};
}

// Rounds to the nearest bf16, ties to even, and returns it in the low half of each lane. A NaN becomes a quiet NaN.
PINNA_INLINE U32 round_to_bf16(F32 values) {
  constexpr uint32_t quiet_bit = 0x40;
  const U32 bits = as<U32>(values);
  const U32 rounded = (bits + 0x7fffU + ((bits >> 16) & 1U)) >> 16;
  return as<I32>(magnitude(values)) > as<I32>(splat(infinity)) ? (bits >> 16) | quiet_bit : rounded;
}

// The position of a full Quad in a row. Branching on the element type at run time costs little beside the work on four
// vectors, and avoids instantiating each loop for every combination of types.
struct FullQuad {
  int64_t first;

  PINNA_INLINE Quad read(FloatPointer from) const {
    const float* singles = static_cast<float*>(from.data) + first;
    const uint16_t* halves = static_cast<uint16_t*>(from.data) + first;
    if (from.type == DType::f32) return Quad::from([&](int i) { return load<F32>(singles + i); });
    if (from.type == DType::f16) return Quad::from([&](int i) { return load_f16(halves + i); });
    return Quad::from([&](int i) { return as<F32>(load_uint16(halves + i) << 16); });
  }

  PINNA_INLINE void prefetch(FloatPointer from) const {
    const char* start = static_cast<char*>(from.data) + first * (from.type == DType::f32 ? 4 : 2);
    PINNA_UNROLL
    for (int i = 0; i < Quad::size * 4; i += cache_line) __builtin_prefetch(start + i);
  }

  // Reads like `read`, and prefetches further along the row. This is for operands that are not in the CPU caches yet.
  PINNA_INLINE Quad read_and_prefetch(FloatPointer from) const {
    constexpr int elements_ahead = 1024;
    FullQuad{first + elements_ahead}.prefetch(from);
    return read(from);
  }

  PINNA_INLINE void write(FloatPointer to, const Quad& values) const {
    float* singles = static_cast<float*>(to.data) + first;
    uint16_t* halves = static_cast<uint16_t*>(to.data) + first;
    if (to.type == DType::f32) return write_as(singles, to.non_temporal, values, [](F32 vector) { return vector; });
    if (to.type == DType::f16) {
      return write_as(halves, to.non_temporal, values, [](F32 vector) { return narrow_f16(vector); });
    }
    values.to([&](int i, F32 vector) { store_uint16(halves + i, round_to_bf16(vector)); });
  }

  template <class Element, class Convert>
  PINNA_INLINE static void write_as(Element* to, bool non_temporal, const Quad& values, Convert convert) {
    if (non_temporal && reinterpret_cast<uintptr_t>(to) % (lanes * sizeof(Element)) == 0) {
      return values.to([&](int i, F32 vector) { store_non_temporal(to + i, convert(vector)); });
    }
    values.to([&](int i, F32 vector) { store(to + i, convert(vector)); });
  }

  // Replaces the lanes past the row's end with `filler`. A full Quad has no such lanes.
  PINNA_INLINE static Quad mask_tail(const Quad& values, float /*filler*/) { return values; }
};

// The position of `count` elements that do not fill a Quad. No load or store touches memory outside the row: AVX-512
// masks them, and the other instruction sets copy the elements through a buffer.
struct PartialQuad {
  int64_t first;
  int32_t count;

#if defined(__AVX512F__)
  PINNA_INLINE __mmask16 mask_at(int offset) const {
    return static_cast<__mmask16>(((uint64_t{1} << count) - 1) >> offset);
  }

  PINNA_INLINE Quad read(FloatPointer from) const {
    const float* singles = static_cast<float*>(from.data) + first;
    const uint16_t* halves = static_cast<uint16_t*>(from.data) + first;
    const auto load_halves = [&](int i) { return _mm256_maskz_loadu_epi16(mask_at(i), halves + i); };
    if (from.type == DType::f32)
      return Quad::from([&](int i) -> F32 { return _mm512_maskz_loadu_ps(mask_at(i), singles + i); });
    if (from.type == DType::f16) return Quad::from([&](int i) -> F32 { return _mm512_cvtph_ps(load_halves(i)); });
    return Quad::from([&](int i) { return as<F32>(as<U32>(_mm512_cvtepu16_epi32(load_halves(i))) << 16); });
  }

  PINNA_INLINE void write(FloatPointer to, const Quad& values) const {
    float* singles = static_cast<float*>(to.data) + first;
    uint16_t* halves = static_cast<uint16_t*>(to.data) + first;
    if (to.type == DType::f32) {
      values.to([&](int i, F32 vector) { _mm512_mask_storeu_ps(singles + i, mask_at(i), vector); });
    } else if (to.type == DType::f16) {
      values.to([&](int i, F32 vector) { _mm256_mask_storeu_epi16(halves + i, mask_at(i), narrow_f16(vector)); });
    } else {
      values.to([&](int i, F32 vector) {
        _mm512_mask_cvtepi32_storeu_epi16(halves + i, mask_at(i), as<__m512i>(round_to_bf16(vector)));
      });
    }
  }
#else
  [[gnu::noinline]] Quad read(FloatPointer from) const {
    float copy[Quad::size] = {};
    const int64_t size = from.type == DType::f32 ? 4 : 2;
    __builtin_memcpy(copy, static_cast<char*>(from.data) + first * size, count * size);
    return FullQuad{0}.read({copy, from.type});
  }

  [[gnu::noinline]] void write(FloatPointer to, Quad values) const {
    float copy[Quad::size];
    FullQuad{0}.write({copy, to.type}, values);
    const int64_t size = to.type == DType::f32 ? 4 : 2;
    __builtin_memcpy(static_cast<char*>(to.data) + first * size, copy, count * size);
  }
#endif

  PINNA_INLINE Quad read_and_prefetch(FloatPointer from) const { return read(from); }

  PINNA_INLINE Quad mask_tail(const Quad& values, float filler) const {
    const Quad numbers = Quad::from([](int i) { return to_float(lane_numbers() + i); });
    return select_less(numbers, static_cast<float>(count), values, filler);
  }
};

// Calls `body` with each FullQuad of a row of `count` elements, and then with a PartialQuad if elements remain.
template <class Body>
PINNA_INLINE void for_each_quad(int64_t count, Body body) {
  int64_t first = 0;
  for (; first + Quad::size <= count; first += Quad::size) body(FullQuad{first});
  if (first < count) body(PartialQuad{first, static_cast<int32_t>(count - first)});
}

// Like for_each_quad, for a body that writes `out`. Non-temporal stores must be aligned, so the loop may also begin
// with a PartialQuad that reaches the first aligned address.
template <class Body>
PINNA_INLINE void for_each_output_quad(FloatPointer out, int64_t count, Body body) {
  const uintptr_t index = reinterpret_cast<uintptr_t>(out.data) / (out.type == DType::f32 ? 4 : 2);
  const int64_t unaligned = out.non_temporal ? -index % lanes : 0;
  for (int64_t first = 0; first < count;) {
    if (first >= unaligned) {
      for (; first + Quad::size <= count; first += Quad::size) body(FullQuad{first});
    }
    const int64_t end = first < unaligned ? smaller(unaligned, count) : count;
    if (first < end) body(PartialQuad{first, static_cast<int32_t>(end - first)});
    first = end;
  }
}

template <class Term>
PINNA_INLINE float sum_over(int64_t count, Term term) {
  Quad total = 0;
  for_each_quad(count, [&](auto at) { total = total + at.mask_tail(term(at), 0); });
  return sum_of(total);
}

// Returns the largest term over a row, ignoring NaNs.
template <class Term>
PINNA_INLINE float largest_over(int64_t count, Term term) {
  Quad max = -infinity;
  for_each_quad(count, [&](auto at) { max = larger(at.mask_tail(term(at), -infinity), max); });
  return largest_of(max);
}

// Returns the largest magnitude of `count` values, where `count` is a multiple of `lanes`. The values are compared as
// integers, among which NaN ranks above infinity, so any NaN reaches the result.
PINNA_INLINE float absmax_of(const float* values, int64_t count) {
  I32 absmax{};
  for (int64_t i = 0; i < count; i += lanes) absmax = larger(absmax, as<I32>(magnitude(load<F32>(values + i))));
  return as<F32>(reduce_lanes(absmax, [](I32 a, I32 b) { return larger(a, b); }))[0];
}

}  // namespace pinna::cpu::PINNA_INSTRUCTION_SET
