// The variants of GELU and their derivatives.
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

// Returns GELU(x) / x, which is the normal distribution function or the variant's stand-in for it.
template <KernelActivation kind>
PINNA_INLINE float gelu_gate(float x) {
  if constexpr (kind == KernelActivation::erf) return 0.5F + 0.5F * erff(x * inverse_sqrt_2);
  if constexpr (kind == KernelActivation::tanh) return sigmoid(gelu_tanh_scale * x * (1 + gelu_tanh_cubic * x * x));
  if constexpr (kind == KernelActivation::quick) return sigmoid(gelu_quick_scale * x);
  if constexpr (kind == KernelActivation::approximate_tanh)
    return approximate_sigmoid_2x(x * (gelu_tanh_scale / 2 + gelu_tanh_scale / 2 * gelu_tanh_cubic * (x * x)));
  if constexpr (kind == KernelActivation::approximate_quick) return approximate_sigmoid_2x(gelu_quick_scale / 2 * x);
  if constexpr (kind == KernelActivation::approximate_erf) {
    // tanh of an odd quintic approximates erf(x / sqrt 2) with a third of erff's instructions; scripts/fit-polynomials
    // derives the coefficients. x^2 is clamped because the quintic changes sign for large |x|.
    constexpr float max_square = 64;
    const float square = fminf(x * x, max_square);
    return approximate_sigmoid_2x(x * (0.797507884F + square * (0.0370056460F - 0.000351516789F * square)));
  }
}

template <KernelActivation kind>
PINNA_INLINE float gelu(float x) {
  if constexpr (kind == KernelActivation::ggml || kind == KernelActivation::approximate_ggml) {
    constexpr float limit = 10;
    const float rounded = round_to_half(x);
    constexpr KernelActivation gate_kind =
        kind == KernelActivation::ggml ? KernelActivation::tanh : KernelActivation::approximate_tanh;
    const float gate = gelu_gate<gate_kind>(rounded);
    return x <= -limit ? 0 : x >= limit ? x : round_to_half(rounded * gate);
  } else {
    return x == -INFINITY ? 0 : x * gelu_gate<kind>(x);
  }
}

template <KernelActivation kind>
PINNA_INLINE float gelu_derivative(float x) {
  constexpr float inverse_sqrt_2_pi = 0.3989422804014327F;
  const float gate = gelu_gate<kind>(x);
  if (kind == KernelActivation::erf) return gate + x * inverse_sqrt_2_pi * expf(-0.5F * x * x);
  if (kind == KernelActivation::approximate_erf)
    return gate + x * inverse_sqrt_2_pi * fast_exp2(-0.5F * log2_e * x * x);
  const float inner_slope =
      kind == KernelActivation::tanh ? gelu_tanh_scale * (1 + 3 * gelu_tanh_cubic * x * x) : gelu_quick_scale;
  return gate + x * gate * (1 - gate) * inner_slope;
}

template <KernelActivation kind, int Count>
PINNA_INLINE void activate(float (&values)[Count]) {
#pragma unroll
  for (float& value : values) value = gelu<kind>(value);
}

template <int Count>
PINNA_INLINE void activate(KernelActivation kind, float (&values)[Count]) {
  // The two cases that Whisper uses are tested before the switch, whose jump table costs a load from memory.
  if (kind == KernelActivation::none) return;
  if (kind == KernelActivation::approximate_erf) return activate<KernelActivation::approximate_erf>(values);
  switch (kind) {
    case KernelActivation::erf: return activate<KernelActivation::erf>(values);
    case KernelActivation::tanh: return activate<KernelActivation::tanh>(values);
    case KernelActivation::quick: return activate<KernelActivation::quick>(values);
    case KernelActivation::ggml: return activate<KernelActivation::ggml>(values);
    case KernelActivation::approximate_tanh: return activate<KernelActivation::approximate_tanh>(values);
    case KernelActivation::approximate_quick: return activate<KernelActivation::approximate_quick>(values);
    default: return activate<KernelActivation::approximate_ggml>(values);
  }
}

}  // namespace pinna::cuda
