// The exponential and the forms of GELU. The polynomials are minimax fits.
#pragma once

#include "backends/cpu/kernels.h"
#include "backends/cpu/simd/floats.h"
#include "compute/ops.h"

namespace pinna::cpu::PINNA_INSTRUCTION_SET {

inline constexpr float log2_e = 1.44269504F;

enum class Accuracy {
  single,  // about one f32 rounding
  half,    // 3e-4 of the value, for results that are rounded to 16 bits anyway
};

// The coefficients come lowest first.
template <class... Higher>
PINNA_INLINE Floats polynomial(const Floats& x, float constant, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return constant;
  } else {
    return multiply_add(polynomial(x, higher...), x, constant);
  }
}

// 2^x, for x from -125 to 127. A NaN stays.
template <Accuracy accuracy = Accuracy::single>
PINNA_INLINE Floats exp2_in_range(const Floats& x) {
  // With the exponent's bias, the low bits of the sum are the exponent field of the power.
  constexpr float biased_rounder = rounder + 127;
  const Floats rounded = x + biased_rounder;
  const Floats fraction = x - (rounded - biased_rounder);
  const Floats mantissa =
      accuracy == Accuracy::half
          ? polynomial(fraction, 1.0F, 0.693282981F, 0.242211693F, 0.0550091795F)
          : polynomial(fraction, 1.0F, 0.693146978F, 0.24022242F, 0.0555073376F, 0.00967152062F, 0.00132647499F);
  return mantissa * each([](F32 sum) { return as<F32>(as<U32>(sum) << 23); }, rounded);
}

// 2^x for x up to 127. Results below 2^-100 are 0, so that their products are not subnormal, which is slow.
PINNA_INLINE Floats exp2(const Floats& x) { return if_below(x, -100, 0, exp2_in_range(x)); }

// x / (1 + 2^exponent): x times a sigmoid. It is 0 for a huge exponent, whatever x is.
template <Accuracy accuracy = Accuracy::single>
PINNA_INLINE Floats gate(const Floats& x, const Floats& exponent) {
  return if_below(100, exponent, 0, x / (1 + exp2_in_range<accuracy>(larger(-100, exponent))));
}

// The normal distribution's mass above x, which is not negative. Its logarithm is smooth enough to need no division.
template <Accuracy accuracy = Accuracy::single>
PINNA_INLINE Floats normal_tail(const Floats& x) {
  return exp2_in_range<accuracy>(accuracy == Accuracy::half
                                     ? polynomial(x, -1.0F, -1.1480253F, -0.4691775F, -0.0426345221F, 0.0035105285F)
                                     : polynomial(x, -1.0F, -1.15111317F, -0.459119478F, -0.0528121408F, 0.00756854179F,
                                                  -0.000546330551F, -1.33103529e-05F, 3.56361969e-06F));
}
inline constexpr float normal_tail_end = 6;  // the mass beyond is 1e-9

// The tanh form is x sigmoid(x (linear + cubic x^2)), and the quick form x sigmoid(quick_slope x).
inline constexpr float tanh_linear = 1.59576912F;
inline constexpr float tanh_cubic = tanh_linear * 0.044715F;
inline constexpr float quick_slope = 1.702F;

template <Activation form>
PINNA_INLINE Floats gate_exponent(const Floats& x) {
  if constexpr (form == Activation::gelu_quick) return x * (-log2_e * quick_slope);
  return x * polynomial(x * x, -log2_e * tanh_linear, -log2_e * tanh_cubic);
}

PINNA_INLINE Floats round_to_f16(const Floats& x) {
  uint16_t halves[Floats::size];
  x.to([&](int offset, F32 vector) { store(halves + offset, narrow_f16(vector)); });
  return Floats::from([&](int offset) { return load_f16(halves + offset); });
}

template <Activation form, Accuracy accuracy = Accuracy::single>
PINNA_INLINE Floats activate(const Floats& x) {
  if constexpr (form == Activation::none) {
    return x;
  } else if constexpr (form == Activation::gelu_erf) {
    const Floats distance = magnitude(x);
    return larger(0, x) - if_below(distance, normal_tail_end, distance * normal_tail<accuracy>(distance), 0);
  } else if constexpr (form == Activation::gelu_ggml) {
    return if_below(magnitude(x), 10, round_to_f16(activate<Activation::gelu_tanh>(round_to_f16(x))), larger(0, x));
  } else {
    return gate<accuracy>(x, gate_exponent<form>(x));
  }
}

struct ValueAndSlope {
  Floats value;
  Floats slope;
};

// For the smooth forms, which are x times a share from 0 to 1.
template <Activation form>
PINNA_INLINE ValueAndSlope differentiate(const Floats& unbounded) {
  // The share is 0 or 1 long before this, and infinity times 0 would be NaN.
  constexpr float bound = 1e4F;
  const Floats from_below = larger(-bound, unbounded);
  const Floats x = smaller(bound, from_below);
  if constexpr (form == Activation::gelu_erf) {
    constexpr float density_at_zero = 0.39894228F;
    const Floats tail = if_below(magnitude(x), normal_tail_end, normal_tail(magnitude(x)), 0);
    const Floats share = if_below(x, 0, tail, 1 - tail);
    return {from_below * share, multiply_add(x * density_at_zero, exp2(x * x * (-log2_e / 2)), share)};
  } else {
    const Floats share = gate(1, gate_exponent<form>(x));
    const Floats inner = form == Activation::gelu_quick ? quick_slope : polynomial(x * x, tanh_linear, 3 * tanh_cubic);
    return {from_below * share, multiply_add(x * inner, share * (1 - share), share)};
  }
}

// The tolerance of f16 leaves room for less.
PINNA_INLINE Accuracy accuracy_for(Values out) { return out.type == DType::f16 ? Accuracy::half : Accuracy::single; }

// Calls body.operator()<form, accuracy>(), with at least the accuracy that is needed.
template <class Body>
PINNA_INLINE void with_form(Activation form, Accuracy needed, Body body) {
  const auto smooth = [&]<Activation smooth_form> {
    if (needed == Accuracy::single) return body.template operator()<smooth_form, Accuracy::single>();
    body.template operator()<smooth_form, Accuracy::half>();
  };
  switch (form) {
    case Activation::none: return body.template operator()<Activation::none, Accuracy::single>();
    case Activation::gelu_erf: return smooth.template operator()<Activation::gelu_erf>();
    case Activation::gelu_tanh: return smooth.template operator()<Activation::gelu_tanh>();
    case Activation::gelu_quick: return smooth.template operator()<Activation::gelu_quick>();
    // This form promises the nearest f16.
    case Activation::gelu_ggml: return body.template operator()<Activation::gelu_ggml, Accuracy::single>();
  }
}

}  // namespace pinna::cpu::PINNA_INSTRUCTION_SET
