// The exponential and the forms of GELU. The polynomials are minimax fits, good to about one f32 rounding.
#pragma once

#include "backends/cpu/simd/vector.h"
#include "compute/ops.h"

namespace pinna::cpu::PINNA_INSTRUCTION_SET {

inline constexpr float log2_e = 1.44269504F;

// The coefficients come lowest first.
template <class... Higher>
PINNA_INLINE F32 polynomial(F32 x, float constant, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return splat(constant);
  } else {
    return multiply_add(polynomial(x, higher...), x, splat(constant));
  }
}

// 2^x, for x from -125 to 127. A NaN stays.
PINNA_INLINE F32 exp2_in_range(F32 x) {
  const F32 rounded = x + rounder;
  const F32 power = as<F32>((as<U32>(rounded) << 23) + as<U32>(splat(1)));
  const F32 fraction = x - (rounded - rounder);
  return power * polynomial(fraction, 1.0F, 0.693146978F, 0.24022242F, 0.0555073376F, 0.00967152062F, 0.00132647499F);
}

// 2^x for x up to 127, and 0 for an x below `least`.
PINNA_INLINE F32 exp2(F32 x, float least = -125) { return x < least ? F32{} : exp2_in_range(x); }

PINNA_INLINE F32 sigmoid(F32 x) {
  const F32 exponent = x * -log2_e;
  return exponent > 100 ? F32{} : 1 / (1 + exp2(exponent));
}

// The normal distribution's mass above x, which is not negative. Its logarithm is smooth enough to need no division.
PINNA_INLINE F32 normal_tail(F32 x) {
  return exp2_in_range(polynomial(x, -1.0F, -1.15111317F, -0.459119478F, -0.0528121408F, 0.00756854179F,
                                  -0.000546330551F, -1.33103529e-05F, 3.56361969e-06F));
}
inline constexpr float normal_tail_end = 6;  // the mass beyond is 1e-9

// The tanh form is x sigmoid(x (linear + cubic x^2)), and the quick form x sigmoid(quick_slope x).
inline constexpr float tanh_linear = 1.59576912F;
inline constexpr float tanh_cubic = tanh_linear * 0.044715F;
inline constexpr float quick_slope = 1.702F;

PINNA_INLINE F32 round_to_f16(F32 x) {
  uint16_t halves[lanes];
  store_f16(halves, x);
  return load_f16(halves);
}

template <Activation form>
PINNA_INLINE F32 activate(F32 x) {
  // Every form is 0 long before this, and minus infinity times that 0 would be NaN.
  const F32 bounded = larger(splat(-1e4F), x);
  if constexpr (form == Activation::gelu_erf) {
    const F32 distance = magnitude(x);
    return larger(F32{}, x) - (distance < normal_tail_end ? distance * normal_tail(distance) : F32{});
  } else if constexpr (form == Activation::gelu_tanh) {
    return bounded * sigmoid(x * polynomial(x * x, tanh_linear, tanh_cubic));
  } else if constexpr (form == Activation::gelu_quick) {
    return bounded * sigmoid(x * quick_slope);
  } else if constexpr (form == Activation::gelu_ggml) {
    const F32 inside = round_to_f16(activate<Activation::gelu_tanh>(round_to_f16(x)));
    return magnitude(x) < 10 ? inside : larger(F32{}, x);
  } else {
    return x;
  }
}

// The derivative of one of the smooth forms.
template <Activation form>
PINNA_INLINE F32 slope(F32 unbounded) {
  const F32 x = smaller(splat(1e4F), larger(splat(-1e4F), unbounded));
  if constexpr (form == Activation::gelu_erf) {
    constexpr float density_at_zero = 0.39894228F;
    const F32 tail = magnitude(x) < normal_tail_end ? normal_tail(magnitude(x)) : F32{};
    return multiply_add(x * density_at_zero, exp2(x * x * (-log2_e / 2)), x < 0 ? tail : 1 - tail);
  } else {
    constexpr bool quick = form == Activation::gelu_quick;
    const F32 gate = sigmoid(x * (quick ? splat(quick_slope) : polynomial(x * x, tanh_linear, tanh_cubic)));
    const F32 inner_slope = quick ? splat(quick_slope) : polynomial(x * x, tanh_linear, 3 * tanh_cubic);
    return multiply_add(x * inner_slope, gate * (1 - gate), gate);
  }
}

// Calls body.operator()<form>().
template <class Body>
PINNA_INLINE void with_form(Activation form, Body body) {
  switch (form) {
    case Activation::none: return body.template operator()<Activation::none>();
    case Activation::gelu_erf: return body.template operator()<Activation::gelu_erf>();
    case Activation::gelu_tanh: return body.template operator()<Activation::gelu_tanh>();
    case Activation::gelu_quick: return body.template operator()<Activation::gelu_quick>();
    case Activation::gelu_ggml: return body.template operator()<Activation::gelu_ggml>();
  }
}

}  // namespace pinna::cpu::PINNA_INSTRUCTION_SET
