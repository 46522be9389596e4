// The forms of GELU and their slopes.
#pragma once

#include "backends/cuda/kernels/common.cuh"

namespace pinna::cuda {

inline constexpr float inverse_sqrt_2 = 0.70710678118654752F;
inline constexpr float tanh_form_scale = 1.5957691216057308F;  // 2 sqrt(2 / pi)
inline constexpr float tanh_form_cubic = 0.044715F;
inline constexpr float quick_form_scale = 1.702F;

PINNA_INLINE float sigmoid(float x) { return 1 / (1 + expf(-x)); }
PINNA_INLINE float normal_cdf(float x) { return 0.5F + 0.5F * erff(x * inverse_sqrt_2); }
PINNA_INLINE float tanh_form_gate(float x) { return sigmoid(tanh_form_scale * x * (1 + tanh_form_cubic * x * x)); }
PINNA_INLINE float round_to_half(float x) { return __half2float(__float2half_rn(x)); }

// The normal distribution as the tanh of an odd quintic: a third of erff's instructions, and within 3e-4 of it.
PINNA_INLINE float fitted_normal_cdf(float x) {
  constexpr float saturated = 64;  // the quintic turns back further out
  const float square = fminf(x * x, saturated);
  float value = x * (0.797507884F + square * (0.0370056460F - 0.000351516789F * square));
  asm("tanh.approx.f32 %0, %0;" : "+f"(value));
  return 0.5F + 0.5F * value;
}

template <Form form>
PINNA_INLINE float gelu(float x) {
  if constexpr (form == Form::ggml) {
    constexpr float limit = 10;
    return x <= -limit ? 0 : x >= limit ? x : round_to_half(gelu<Form::tanh>(round_to_half(x)));
  } else {
    const float gate = form == Form::erf     ? normal_cdf(x)
                       : form == Form::tanh  ? tanh_form_gate(x)
                       : form == Form::quick ? sigmoid(quick_form_scale * x)
                                             : fitted_normal_cdf(x);
    return x == -INFINITY ? 0 : x * gate;
  }
}

template <Form form>
PINNA_INLINE float gelu_slope(float x) {
  if constexpr (form == Form::erf) {
    constexpr float inverse_sqrt_2_pi = 0.3989422804014327F;
    return normal_cdf(x) + x * inverse_sqrt_2_pi * expf(-0.5F * x * x);
  } else if constexpr (form == Form::tanh) {
    const float gate = tanh_form_gate(x);
    return gate + x * gate * (1 - gate) * tanh_form_scale * (1 + 3 * tanh_form_cubic * x * x);
  } else {
    const float gate = sigmoid(quick_form_scale * x);
    return gate + x * gate * (1 - gate) * quick_form_scale;
  }
}

template <Form form, int Count>
PINNA_INLINE void activate(float (&values)[Count]) {
#pragma unroll
  for (float& value : values) value = gelu<form>(value);
}

template <int Count>
PINNA_INLINE void activate(Form form, float (&values)[Count]) {
  switch (form) {
    case Form::none: break;
    case Form::erf: return activate<Form::erf>(values);
    case Form::tanh: return activate<Form::tanh>(values);
    case Form::quick: return activate<Form::quick>(values);
    case Form::ggml: return activate<Form::ggml>(values);
    case Form::fitted_erf: return activate<Form::fitted_erf>(values);
  }
}

}  // namespace pinna::cuda
