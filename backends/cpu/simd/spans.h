// Loops over Values of any type, length and alignment, four vectors at a time.
#pragma once

#include "backends/cpu/kernels.h"
#include "backends/cpu/simd/floats.h"

namespace pinna::cpu::PINNA_INSTRUCTION_SET {

PINNA_INLINE Values floats(const float* data) { return {const_cast<float*>(data), DType::f32}; }

PINNA_INLINE U32 round_to_bf16(F32 values) {
  const U32 bits = as<U32>(values);
  const U32 rounded = (bits + 0x7fffU + ((bits >> 16) & 1U)) >> 16;
  return as<I32>(magnitude(values)) > as<I32>(splat(infinity)) ? (bits >> 16) | 0x40U : rounded;
}

// The place of a whole Floats in a row. The branches on the type cost little beside four vectors' work, and spare a
// copy of each loop for every mix of types.
struct Whole {
  int64_t first;

  PINNA_INLINE Floats read(Values from) const {
    const float* singles = static_cast<float*>(from.data) + first;
    const uint16_t* halves = static_cast<uint16_t*>(from.data) + first;
    if (from.type == DType::f32) return Floats::from([&](int i) { return load<F32>(singles + i); });
    if (from.type == DType::f16) return Floats::from([&](int i) { return load_f16(halves + i); });
    return Floats::from([&](int i) { return as<F32>(load_uint16(halves + i) << 16); });
  }

  PINNA_INLINE void prefetch(Values from) const {
    const char* start = static_cast<char*>(from.data) + first * (from.type == DType::f32 ? 4 : 2);
    PINNA_UNROLL
    for (int i = 0; i < Floats::size * 4; i += cache_line) __builtin_prefetch(start + i);
  }

  // As `read`, for an operand that comes from memory.
  PINNA_INLINE Floats stream(Values from) const {
    constexpr int distance = 1024;
    Whole{first + distance}.prefetch(from);
    return read(from);
  }

  PINNA_INLINE void write(Values to, const Floats& values) const {
    float* singles = static_cast<float*>(to.data) + first;
    uint16_t* halves = static_cast<uint16_t*>(to.data) + first;
    if (to.type == DType::f32) return write_as(singles, to.past_caches, values, [](F32 vector) { return vector; });
    if (to.type == DType::f16)
      return write_as(halves, to.past_caches, values, [](F32 vector) { return narrow_f16(vector); });
    values.to([&](int i, F32 vector) { store_uint16(halves + i, round_to_bf16(vector)); });
  }

  template <class Element, class Convert>
  PINNA_INLINE static void write_as(Element* to, bool past_caches, const Floats& values, Convert convert) {
    if (past_caches && reinterpret_cast<uintptr_t>(to) % (lanes * sizeof(Element)) == 0) {
      return values.to([&](int i, F32 vector) { store_past_caches(to + i, convert(vector)); });
    }
    values.to([&](int i, F32 vector) { store(to + i, convert(vector)); });
  }

  // The values, with `filler` past the row's end.
  PINNA_INLINE static Floats inside(const Floats& values, float /*filler*/) { return values; }
};

// The same for what is left at a row's end.
struct Rest {
  int64_t first;
  int32_t count;

  [[gnu::noinline]] Floats read(Values from) const {
    float copy[Floats::size] = {};
    const int64_t size = from.type == DType::f32 ? 4 : 2;
    __builtin_memcpy(copy, static_cast<char*>(from.data) + first * size, count * size);
    return Whole{0}.read({copy, from.type});
  }
  PINNA_INLINE Floats stream(Values from) const { return read(from); }

  [[gnu::noinline]] void write(Values to, Floats values) const {
    float copy[Floats::size];
    Whole{0}.write({copy, to.type}, values);
    const int64_t size = to.type == DType::f32 ? 4 : 2;
    __builtin_memcpy(static_cast<char*>(to.data) + first * size, copy, count * size);
  }

  PINNA_INLINE Floats inside(const Floats& values, float filler) const {
    const Floats numbers = Floats::from([](int i) { return to_float(lane_numbers() + i); });
    return if_below(numbers, static_cast<float>(count), values, filler);
  }
};

// Calls `body` with each Whole, and then with the Rest if there is one.
template <class Body>
PINNA_INLINE void for_each_place(int64_t count, Body body) {
  int64_t first = 0;
  for (; first + Floats::size <= count; first += Floats::size) body(Whole{first});
  if (first < count) body(Rest{first, static_cast<int32_t>(count - first)});
}

// The same for a body that writes `out`. Stores past the caches must be aligned, so a Rest may come first too.
template <class Body>
PINNA_INLINE void for_each_place_in(Values out, int64_t count, Body body) {
  const uintptr_t index = reinterpret_cast<uintptr_t>(out.data) / (out.type == DType::f32 ? 4 : 2);
  const int64_t lead = out.past_caches ? -index % lanes : 0;
  for (int64_t first = 0; first < count;) {
    if (first >= lead) {
      for (; first + Floats::size <= count; first += Floats::size) body(Whole{first});
    }
    const int64_t end = first < lead ? smaller(lead, count) : count;
    if (first < end) body(Rest{first, static_cast<int32_t>(end - first)});
    first = end;
  }
}

template <class Term>
PINNA_INLINE float sum_over(int64_t count, Term term) {
  Floats total = 0;
  for_each_place(count, [&](auto at) { total = total + at.inside(term(at), 0); });
  return sum_of(total);
}

// NaNs are passed over.
template <class Term>
PINNA_INLINE float largest_over(int64_t count, Term term) {
  Floats top = -infinity;
  for_each_place(count, [&](auto at) { top = larger(at.inside(term(at), -infinity), top); });
  return largest_of(top);
}

// The largest magnitude among whole vectors, or NaN if there is one: as integers, NaNs rank above infinity.
PINNA_INLINE float peak_of(const float* values, int64_t count) {
  I32 peak{};
  for (int64_t i = 0; i < count; i += lanes) peak = larger(peak, as<I32>(magnitude(load<F32>(values + i))));
  return as<F32>(fold(peak, [](I32 a, I32 b) { return larger(a, b); }))[0];
}

}  // namespace pinna::cpu::PINNA_INSTRUCTION_SET
