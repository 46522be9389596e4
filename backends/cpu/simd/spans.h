// Loops over Values of any type, length and alignment, a vector at a time.
#pragma once

#include "backends/cpu/kernels.h"
#include "backends/cpu/simd/vector.h"

namespace pinna::cpu::PINNA_INSTRUCTION_SET {

PINNA_INLINE Values floats(const float* data) { return {const_cast<float*>(data), DType::f32}; }

PINNA_INLINE U32 round_to_bf16(F32 values) {
  const U32 bits = as<U32>(values);
  const U32 rounded = (bits + 0x7fffU + ((bits >> 16) & 1U)) >> 16;
  return as<I32>(magnitude(values)) > as<I32>(splat(infinity)) ? (bits >> 16) | 0x40U : rounded;
}

// A whole vector's place in a row. The branches on the type cost little beside the memory that row ops wait for, and
// spare a copy of each loop for every mix of types.
struct Whole {
  int64_t first;

  PINNA_INLINE F32 read(Values from) const {
    if (from.type == DType::f32) return load<F32>(static_cast<float*>(from.data) + first);
    const uint16_t* halves = static_cast<uint16_t*>(from.data) + first;
    return from.type == DType::f16 ? load_f16(halves) : as<F32>(load_uint16(halves) << 16);
  }

  PINNA_INLINE void write(Values to, F32 values) const {
    if (to.type == DType::f32) return store(static_cast<float*>(to.data) + first, values);
    uint16_t* halves = static_cast<uint16_t*>(to.data) + first;
    if (to.type == DType::f16) return store_f16(halves, values);
    store_uint16(halves, round_to_bf16(values));
  }

  // The values, with `filler` in the lanes past the row's end.
  PINNA_INLINE static F32 inside(F32 values, float /*filler*/) { return values; }
};

// The same for what is left at a row's end.
struct Rest {
  int64_t first;
  int32_t count;

  [[gnu::noinline]] F32 read(Values from) const {
    F32 copy{};
    const int64_t size = from.type == DType::f32 ? 4 : 2;
    __builtin_memcpy(&copy, static_cast<char*>(from.data) + first * size, count * size);
    return Whole{0}.read({&copy, from.type});
  }

  [[gnu::noinline]] void write(Values to, F32 values) const {
    F32 copy{};
    Whole{0}.write({&copy, to.type}, values);
    const int64_t size = to.type == DType::f32 ? 4 : 2;
    __builtin_memcpy(static_cast<char*>(to.data) + first * size, &copy, count * size);
  }

  PINNA_INLINE F32 inside(F32 values, float filler) const { return lane_numbers() < count ? values : splat(filler); }
};

// Calls `body` with each Whole, and then with the Rest if there is one.
template <class Body>
PINNA_INLINE void for_each_vector(int64_t count, Body body) {
  int64_t first = 0;
  for (; first + lanes <= count; first += lanes) body(Whole{first});
  if (first < count) body(Rest{first, static_cast<int32_t>(count - first)});
}

// Combines what `term` gives for each place, in four chains so that no step waits for the one before.
template <class Combine, class Term>
PINNA_INLINE float reduce(int64_t count, float neutral, Combine combine, Term term) {
  constexpr int chains = 4;
  F32 totals[chains] = {splat(neutral), splat(neutral), splat(neutral), splat(neutral)};
  int64_t first = 0;
  for (; first + chains * lanes <= count; first += chains * lanes) {
    PINNA_UNROLL
    for (int i = 0; i < chains; ++i) totals[i] = combine(term(Whole{first + i * lanes}), totals[i]);
  }
  F32 total = combine(combine(totals[0], totals[1]), combine(totals[2], totals[3]));
  for (; first + lanes <= count; first += lanes) total = combine(term(Whole{first}), total);
  if (first < count) {
    const Rest rest{first, static_cast<int32_t>(count - first)};
    total = combine(rest.inside(term(rest), neutral), total);
  }
  return fold(total, combine)[0];
}

template <class Term>
PINNA_INLINE float sum_over(int64_t count, Term term) {
  return reduce(count, 0, [](F32 a, F32 b) { return a + b; }, term);
}

// NaNs are passed over.
template <class Term>
PINNA_INLINE float largest_over(int64_t count, Term term) {
  return reduce(count, -infinity, [](F32 a, F32 b) { return larger(a, b); }, term);
}

// The largest magnitude among whole vectors, or NaN if there is one: as integers, NaNs rank above infinity.
PINNA_INLINE float peak_of(const float* values, int64_t count) {
  I32 peak{};
  for (int64_t i = 0; i < count; i += lanes) peak = larger(peak, as<I32>(magnitude(load<F32>(values + i))));
  return as<F32>(fold(peak, [](I32 a, I32 b) { return larger(a, b); }))[0];
}

}  // namespace pinna::cpu::PINNA_INSTRUCTION_SET
