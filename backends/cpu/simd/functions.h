// SIMD versions of the exponential, of each activation and of their derivatives.
//
// scripts/fit-polynomials makes minimax fits of the polynomials' forms and prints their errors. It reproduces the
// coefficients to five digits, except those of the normal tail at half accuracy, where it finds an error of 2.2e-4
// against the 2.5e-4 of those in use.
#pragma once

#include "backends/cpu/kernels.h"
#include "backends/cpu/simd/quad.h"
#include "compute/ops.h"

namespace pinna::cpu::PINNA_INSTRUCTION_SET {

inline constexpr float log2_e = 1.44269504F;
inline constexpr int f32_exponent_bias = 127;
inline constexpr int f32_mantissa_bits = 23;
// Powers of two below 2^-100 are flushed to 0, so that multiplying by them gives no subnormal numbers, which are slow.
inline constexpr float exponent_limit = 100;

enum class Accuracy {
  single,  // The error is about one f32 rounding.
  half,    // The relative error is about 3e-4, which suffices for results that are rounded to 16 bits.
};

// Evaluates a polynomial by Horner's rule. The coefficients start with the constant term.
template <class... Higher>
PINNA_INLINE Quad polynomial(const Quad& x, float constant, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return constant;
  } else {
    return multiply_add(polynomial(x, higher...), x, constant);
  }
}

// Returns 2^x for x from -125 to 127, as 2^round(x) times a polynomial in the remainder. NaN gives NaN.
template <Accuracy accuracy = Accuracy::single>
PINNA_INLINE Quad exp2_in_range(const Quad& x) {
  // The constant includes f32's exponent bias, so the low bits of `rounded` are the exponent field of 2^round(x).
  constexpr float biased_magic = rounding_magic + f32_exponent_bias;
  const Quad rounded = x + biased_magic;
  const Quad fraction = x - (rounded - biased_magic);
  const Quad mantissa =
      accuracy == Accuracy::half
          ? polynomial(fraction, 1.0F, 0.693282981F, 0.242211693F, 0.0550091795F)
          : polynomial(fraction, 1.0F, 0.693146978F, 0.24022242F, 0.0555073376F, 0.00967152062F, 0.00132647499F);
  return mantissa * each([](F32 sum) { return as<F32>(as<U32>(sum) << f32_mantissa_bits); }, rounded);
}

// Returns 2^x for any x up to 127, including minus infinity.
PINNA_INLINE Quad exp2(const Quad& x) { return select_less(x, -exponent_limit, 0, exp2_in_range(x)); }

// Returns x / (1 + 2^exponent), which is x times a sigmoid. A huge exponent gives 0, even if x is infinite.
template <Accuracy accuracy = Accuracy::single>
PINNA_INLINE Quad times_sigmoid(const Quad& x, const Quad& exponent) {
  return select_less(exponent_limit, exponent, 0, x / (1 + exp2_in_range<accuracy>(larger(-exponent_limit, exponent))));
}

// Returns the standard normal distribution's upper tail, 1 - CDF(x), for x from 0 to `normal_tail_end`. The polynomial
// approximates the tail's base-2 logarithm, which avoids the division in the usual approximations of erf.
//
// At single accuracy the fit's error is far below an f32 rounding. Rounding errors cancel in the next GEMM, but a fit's
// error has one sign over a range of inputs, and so adds up.
template <Accuracy accuracy = Accuracy::single>
PINNA_INLINE Quad normal_tail(const Quad& x) {
  return exp2_in_range<accuracy>(accuracy == Accuracy::half
                                     ? polynomial(x, -1.0F, -1.1480253F, -0.4691775F, -0.0426345221F, 0.0035105285F)
                                     : polynomial(x, -1.0F, -1.15110444F, -0.4592191F, -0.0524452494F, 0.00695273223F,
                                                  -8.65953639e-06F, -0.000269814094F, 6.9963454e-05F, -8.65956485e-06F,
                                                  4.47423357e-07F));
}
inline constexpr float normal_tail_end = 6;  // The tail beyond this is 1e-9, and is treated as 0.

// The tanh GELU equals x sigmoid(x (tanh_linear + tanh_cubic x^2)), and the quick GELU is x sigmoid(quick_slope x).
inline constexpr float tanh_linear = 1.59576912F;
inline constexpr float tanh_cubic = tanh_linear * 0.044715F;
inline constexpr float quick_slope = 1.702F;
// From this magnitude on, ggml's GELU is exactly 0 or x.
inline constexpr float ggml_gelu_limit = 10;

// Returns the exponent for which times_sigmoid computes this activation's sigmoid. tanh(x) is 2 sigmoid(2 x) - 1.
template <Activation activation>
PINNA_INLINE Quad sigmoid_exponent(const Quad& x) {
  if constexpr (activation == Activation::gelu_quick) return x * (-log2_e * quick_slope);
  if constexpr (activation == Activation::silu || activation == Activation::sigmoid) return x * -log2_e;
  if constexpr (activation == Activation::tanh) return x * (-2 * log2_e);
  return x * polynomial(x * x, -log2_e * tanh_linear, -log2_e * tanh_cubic);
}

PINNA_INLINE Quad round_to_f16(const Quad& x) {
  uint16_t halves[Quad::size];
  x.to([&](int offset, F32 vector) { store(halves + offset, narrow_f16(vector)); });
  return Quad::from([&](int offset) { return load_f16(halves + offset); });
}

template <Activation activation, Accuracy accuracy = Accuracy::single>
PINNA_INLINE Quad activate(const Quad& x) {
  if constexpr (activation == Activation::none) {
    return x;
  } else if constexpr (activation == Activation::gelu_erf) {
    const Quad distance = magnitude(x);
    return larger(0, x) - select_less(distance, normal_tail_end, distance * normal_tail<accuracy>(distance), 0);
  } else if constexpr (activation == Activation::gelu_ggml) {
    return select_less(magnitude(x), ggml_gelu_limit, round_to_f16(activate<Activation::gelu_tanh>(round_to_f16(x))),
                       larger(0, x));
  } else if constexpr (activation == Activation::relu) {
    return larger(0, x);
  } else if constexpr (activation == Activation::sigmoid) {
    return times_sigmoid(1, sigmoid_exponent<activation>(x));
  } else if constexpr (activation == Activation::tanh) {
    // Near 0 the subtraction would cancel most digits, so the Taylor series takes over there.
    constexpr float series_limit = 0.125F;
    return select_less(magnitude(x), series_limit, x * polynomial(x * x, 1.0F, -1.0F / 3, 2.0F / 15, -17.0F / 315),
                       times_sigmoid(2, sigmoid_exponent<activation>(x)) - 1);
  } else {
    return times_sigmoid<accuracy>(x, sigmoid_exponent<activation>(x));
  }
}

struct ValueAndDerivative {
  Quad value;
  Quad derivative;
};

// Returns the value and the derivative of any activation but ggml's GELU. The GELUs and SiLU are x times a gate that
// rises from 0 to 1.
template <Activation activation>
PINNA_INLINE ValueAndDerivative differentiate(const Quad& unbounded) {
  // Clamping x avoids infinity times 0, which is NaN. The gate reaches 0 or 1 long before this bound.
  constexpr float bound = 1e4F;
  const Quad from_below = larger(-bound, unbounded);
  const Quad x = smaller(bound, from_below);
  if constexpr (activation == Activation::relu) {
    return {larger(0, unbounded), select_less(0, x, 1, x * 0)};
  } else if constexpr (activation == Activation::sigmoid || activation == Activation::tanh) {
    const Quad value = activate<activation>(x);
    return {value, activation == Activation::tanh ? 1 - value * value : value * (1 - value)};
  } else if constexpr (activation == Activation::gelu_erf) {
    constexpr float density_at_zero = 0.39894228F;
    const Quad tail = select_less(magnitude(x), normal_tail_end, normal_tail(magnitude(x)), 0);
    const Quad gate = select_less(x, 0, tail, 1 - tail);
    return {from_below * gate, multiply_add(x * density_at_zero, exp2(x * x * (-log2_e / 2)), gate)};
  } else {
    const Quad gate = times_sigmoid(1, sigmoid_exponent<activation>(x));
    constexpr float slope = activation == Activation::gelu_quick ? quick_slope : 1;
    const Quad inner = activation == Activation::gelu_tanh ? polynomial(x * x, tanh_linear, 3 * tanh_cubic) : slope;
    return {from_below * gate, multiply_add(x * inner, gate * (1 - gate), gate)};
  }
}

// An f16 output is rounded anyway, so the shorter polynomials are accurate enough for it.
PINNA_INLINE Accuracy accuracy_for(FloatPointer out) {
  return out.type == DType::f16 ? Accuracy::half : Accuracy::single;
}

// Turns run-time choices into template arguments: calls body<activation, accuracy>() with at least the needed accuracy.
template <class Body>
PINNA_INLINE void with_activation(Activation activation, Accuracy needed, Body body) {
  const auto smooth = [&]<Activation smooth_activation> {
    if (needed == Accuracy::single) return body.template operator()<smooth_activation, Accuracy::single>();
    body.template operator()<smooth_activation, Accuracy::half>();
  };
  switch (activation) {
    case Activation::none: return body.template operator()<Activation::none, Accuracy::single>();
    case Activation::gelu_erf: return smooth.template operator()<Activation::gelu_erf>();
    case Activation::gelu_tanh: return smooth.template operator()<Activation::gelu_tanh>();
    case Activation::gelu_quick: return smooth.template operator()<Activation::gelu_quick>();
    // ggml's GELU must round to the same f16 as the exact function does, so it always needs full accuracy.
    case Activation::gelu_ggml: return body.template operator()<Activation::gelu_ggml, Accuracy::single>();
    case Activation::relu: return body.template operator()<Activation::relu, Accuracy::single>();
    case Activation::silu: return smooth.template operator()<Activation::silu>();
    case Activation::sigmoid: return body.template operator()<Activation::sigmoid, Accuracy::single>();
    case Activation::tanh: return body.template operator()<Activation::tanh, Accuracy::single>();
  }
}

}  // namespace pinna::cpu::PINNA_INSTRUCTION_SET
