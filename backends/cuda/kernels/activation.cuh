// The activations and their derivatives.
#pragma once

#include "backends/cuda/kernels/common.cuh"

namespace pinna::cuda {

inline constexpr float inverse_sqrt_2 = 0.70710678118654752F;
inline constexpr float gelu_tanh_scale = 1.5957691216057308F;  // 2 sqrt(2 / pi)
inline constexpr float gelu_tanh_cubic = 0.044715F;
inline constexpr float gelu_quick_scale = 1.702F;

PINNA_INLINE float sigmoid(float x) { return 1 / (1 + expf(-x)); }
PINNA_INLINE float round_to_half(float x) { return __half2float(__float2half_rn(x)); }

// Computes sigmoid(2 x) = (1 + tanh(x)) / 2 with the hardware's approximate tanh.
PINNA_INLINE float approximate_sigmoid_2x(float x) {
  asm("tanh.approx.f32 %0, %0;" : "+f"(x));
  return 0.5F + 0.5F * x;
}

// Returns activation(x) / x for SiLU and the variants of GELU. For GELU that is the normal distribution function or the
// variant's stand-in for it.
template <KernelActivation kind>
PINNA_INLINE float gate_of(float x) {
  if constexpr (kind == KernelActivation::silu) return sigmoid(x);
  if constexpr (kind == KernelActivation::approximate_silu) return approximate_sigmoid_2x(0.5F * x);
  if constexpr (kind == KernelActivation::gelu_erf) return 0.5F + 0.5F * erff(x * inverse_sqrt_2);
  if constexpr (kind == KernelActivation::gelu_tanh)
    return sigmoid(gelu_tanh_scale * x * (1 + gelu_tanh_cubic * x * x));
  if constexpr (kind == KernelActivation::gelu_quick) return sigmoid(gelu_quick_scale * x);
  if constexpr (kind == KernelActivation::approximate_gelu_tanh)
    return approximate_sigmoid_2x(x * (gelu_tanh_scale / 2 + gelu_tanh_scale / 2 * gelu_tanh_cubic * (x * x)));
  if constexpr (kind == KernelActivation::approximate_gelu_quick)
    return approximate_sigmoid_2x(gelu_quick_scale / 2 * x);
  if constexpr (kind == KernelActivation::approximate_gelu_erf) {
    // tanh of an odd quintic approximates erf(x / sqrt 2) with a third of erff's instructions; scripts/fit-polynomials
    // derives the coefficients. x^2 is clamped because the quintic changes sign for large |x|.
    constexpr float max_square = 64;
    const float square = fminf(x * x, max_square);
    return approximate_sigmoid_2x(x * (0.797507884F + square * (0.0370056460F - 0.000351516789F * square)));
  }
}

template <KernelActivation kind>
PINNA_INLINE float activated(float x) {
  using enum KernelActivation;
  if constexpr (kind == relu) {
    return Max{}(x, 0.0F);
  } else if constexpr (kind == sigmoid) {
    return cuda::sigmoid(x);
  } else if constexpr (kind == tanh) {
    return tanhf(x);
  } else if constexpr (kind == gelu_ggml || kind == approximate_gelu_ggml) {
    constexpr float limit = 10;
    const float rounded = round_to_half(x);
    constexpr KernelActivation gate_kind = kind == gelu_ggml ? gelu_tanh : approximate_gelu_tanh;
    const float gate = gate_of<gate_kind>(rounded);
    return x <= -limit ? 0 : x >= limit ? x : round_to_half(rounded * gate);
  } else {
    return x == -INFINITY ? 0 : x * gate_of<kind>(x);
  }
}

template <KernelActivation kind>
PINNA_INLINE float derivative(float x) {
  using enum KernelActivation;
  if constexpr (kind == relu) {
    return x > 0 ? 1 : x <= 0 ? 0 : x;
  } else if constexpr (kind == sigmoid || kind == tanh) {
    const float y = activated<kind>(x);
    return kind == sigmoid ? y * (1 - y) : 1 - y * y;
  } else {
    constexpr float inverse_sqrt_2_pi = 0.3989422804014327F;
    const float gate = gate_of<kind>(x);
    if (kind == gelu_erf) return gate + x * inverse_sqrt_2_pi * expf(-0.5F * x * x);
    if (kind == approximate_gelu_erf) return gate + x * inverse_sqrt_2_pi * fast_exp2(-0.5F * log2_e * x * x);
    const float linear_slope = kind == silu ? 1 : gelu_quick_scale;
    const float inner_slope = kind == gelu_tanh ? gelu_tanh_scale * (1 + 3 * gelu_tanh_cubic * x * x) : linear_slope;
    return gate + x * gate * (1 - gate) * inner_slope;
  }
}

template <KernelActivation kind, int Count>
PINNA_INLINE void activate(float (&values)[Count]) {
#pragma unroll
  for (float& value : values) value = activated<kind>(value);
}

template <int Count>
PINNA_INLINE void activate(KernelActivation kind, float (&values)[Count]) {
  using enum KernelActivation;
  // The commonest cases are tested before the switch, whose jump table costs a load from memory.
  if (kind == none) return;
  if (kind == approximate_gelu_erf) return activate<approximate_gelu_erf>(values);
  switch (kind) {
    case gelu_erf: return activate<gelu_erf>(values);
    case gelu_tanh: return activate<gelu_tanh>(values);
    case gelu_quick: return activate<gelu_quick>(values);
    case gelu_ggml: return activate<gelu_ggml>(values);
    case relu: return activate<relu>(values);
    case silu: return activate<silu>(values);
    case sigmoid: return activate<sigmoid>(values);
    case tanh: return activate<tanh>(values);
    case approximate_gelu_tanh: return activate<approximate_gelu_tanh>(values);
    case approximate_gelu_quick: return activate<approximate_gelu_quick>(values);
    case approximate_silu: return activate<approximate_silu>(values);
    default: return activate<approximate_gelu_ggml>(values);
  }
}

}  // namespace pinna::cuda
