// A Quad is four vectors of floats that go through every operation together, which unrolls a loop four times. On one
// vector, each instruction of a polynomial waits for the previous one; four independent chains hide that latency.
#pragma once

#include "backends/cpu/simd/vector.h"

namespace pinna::cpu::PINNA_INSTRUCTION_SET {

struct Quad {
  static constexpr int size = 4 * lanes;

  F32 a;
  F32 b;
  F32 c;
  F32 d;

  PINNA_INLINE Quad(F32 first, F32 second, F32 third, F32 fourth) : a(first), b(second), c(third), d(fourth) {}
  PINNA_INLINE Quad(float value) : a(splat(value)), b(a), c(a), d(a) {}

  // Builds a Quad by calling vector_at(offset) for each of its vectors. Offsets are in elements.
  template <class Function>
  PINNA_INLINE static Quad from(Function vector_at) {
    return {vector_at(0), vector_at(lanes), vector_at(2 * lanes), vector_at(3 * lanes)};
  }

  // Calls take(offset, vector) for each of the four vectors.
  template <class Function>
  PINNA_INLINE void to(Function take) const {
    take(0, a);
    take(lanes, b);
    take(2 * lanes, c);
    take(3 * lanes, d);
  }
};

// Applies a function of vectors to the corresponding vectors of its Quad operands.
template <class Function, class... Operands>
PINNA_INLINE Quad each(Function function, const Operands&... operands) {
  return {function(operands.a...), function(operands.b...), function(operands.c...), function(operands.d...)};
}

PINNA_INLINE Quad operator+(const Quad& x, const Quad& y) { return {x.a + y.a, x.b + y.b, x.c + y.c, x.d + y.d}; }
PINNA_INLINE Quad operator-(const Quad& x, const Quad& y) { return {x.a - y.a, x.b - y.b, x.c - y.c, x.d - y.d}; }
PINNA_INLINE Quad operator*(const Quad& x, const Quad& y) { return {x.a * y.a, x.b * y.b, x.c * y.c, x.d * y.d}; }
PINNA_INLINE Quad operator/(const Quad& x, const Quad& y) { return {x.a / y.a, x.b / y.b, x.c / y.c, x.d / y.d}; }

PINNA_INLINE Quad multiply_add(const Quad& x, const Quad& y, const Quad& z) {
  return each([](F32 a, F32 b, F32 c) { return multiply_add(a, b, c); }, x, y, z);
}
PINNA_INLINE Quad magnitude(const Quad& x) {
  return each([](F32 a) { return magnitude(a); }, x);
}
PINNA_INLINE Quad larger(const Quad& x, const Quad& y) {
  return each([](F32 a, F32 b) { return larger(a, b); }, x, y);
}
PINNA_INLINE Quad smaller(const Quad& x, const Quad& y) {
  return each([](F32 a, F32 b) { return smaller(a, b); }, x, y);
}

// Returns, lane by lane, `below` where x < limit and `otherwise` elsewhere, which includes lanes that compare a NaN.
PINNA_INLINE Quad select_less(const Quad& x, const Quad& limit, const Quad& below, const Quad& otherwise) {
  return each([](F32 a, F32 b, F32 c, F32 d) { return a < b ? c : d; }, x, limit, below, otherwise);
}

PINNA_INLINE float sum_of(const Quad& x) { return sum_of((x.a + x.b) + (x.c + x.d)); }
PINNA_INLINE float largest_of(const Quad& x) { return largest_of(larger(larger(x.a, x.b), larger(x.c, x.d))); }

}  // namespace pinna::cpu::PINNA_INSTRUCTION_SET
