// Four vectors that move in step. One vector's polynomial is a long chain in which each instruction waits for the one
// before; four chains side by side keep the processor busy.
#pragma once

#include "backends/cpu/simd/vector.h"

namespace pinna::cpu::PINNA_INSTRUCTION_SET {

struct Floats {
  static constexpr int size = 4 * lanes;

  F32 a;
  F32 b;
  F32 c;
  F32 d;

  PINNA_INLINE Floats(F32 first, F32 second, F32 third, F32 fourth) : a(first), b(second), c(third), d(fourth) {}
  PINNA_INLINE Floats(float value) : a(splat(value)), b(a), c(a), d(a) {}

  // The vectors that vector_at(offset) gives for the offset of each.
  template <class Function>
  PINNA_INLINE static Floats from(Function vector_at) {
    return {vector_at(0), vector_at(lanes), vector_at(2 * lanes), vector_at(3 * lanes)};
  }

  // Calls take(offset, vector) for each.
  template <class Function>
  PINNA_INLINE void to(Function take) const {
    take(0, a);
    take(lanes, b);
    take(2 * lanes, c);
    take(3 * lanes, d);
  }
};

template <class Function, class... Operands>
PINNA_INLINE Floats each(Function function, const Operands&... operands) {
  return {function(operands.a...), function(operands.b...), function(operands.c...), function(operands.d...)};
}

PINNA_INLINE Floats operator+(const Floats& x, const Floats& y) { return {x.a + y.a, x.b + y.b, x.c + y.c, x.d + y.d}; }
PINNA_INLINE Floats operator-(const Floats& x, const Floats& y) { return {x.a - y.a, x.b - y.b, x.c - y.c, x.d - y.d}; }
PINNA_INLINE Floats operator*(const Floats& x, const Floats& y) { return {x.a * y.a, x.b * y.b, x.c * y.c, x.d * y.d}; }
PINNA_INLINE Floats operator/(const Floats& x, const Floats& y) { return {x.a / y.a, x.b / y.b, x.c / y.c, x.d / y.d}; }

PINNA_INLINE Floats multiply_add(const Floats& x, const Floats& y, const Floats& z) {
  return each([](F32 a, F32 b, F32 c) { return multiply_add(a, b, c); }, x, y, z);
}
PINNA_INLINE Floats magnitude(const Floats& x) {
  return each([](F32 a) { return magnitude(a); }, x);
}
PINNA_INLINE Floats larger(const Floats& x, const Floats& y) {
  return each([](F32 a, F32 b) { return larger(a, b); }, x, y);
}
PINNA_INLINE Floats smaller(const Floats& x, const Floats& y) {
  return each([](F32 a, F32 b) { return smaller(a, b); }, x, y);
}

// x < limit ? below : otherwise
PINNA_INLINE Floats if_below(const Floats& x, const Floats& limit, const Floats& below, const Floats& otherwise) {
  return each([](F32 a, F32 b, F32 c, F32 d) { return a < b ? c : d; }, x, limit, below, otherwise);
}

PINNA_INLINE float sum_of(const Floats& x) { return sum_of((x.a + x.b) + (x.c + x.d)); }
PINNA_INLINE float largest_of(const Floats& x) { return largest_of(larger(larger(x.a, x.b), larger(x.c, x.d))); }

}  // namespace pinna::cpu::PINNA_INSTRUCTION_SET
