// The forms of GELU and their slopes.
#pragma once

#include "backends/cuda/kernels/common.cuh"

namespace pinna::cuda {

inline constexpr float inverse_sqrt_2 = 0.70710678118654752F;
inline constexpr float tanh_form_scale = 1.5957691216057308F;  // 2 sqrt(2 / pi)
inline constexpr float tanh_form_cubic = 0.044715F;
inline constexpr float quick_form_scale = 1.702F;

PINNA_INLINE float sigmoid(float x) { return 1 / (1 + expf(-x)); }
PINNA_INLINE float round_to_half(float x) { return __half2float(__float2half_rn(x)); }

// sigmoid(2 x)
PINNA_INLINE float rough_sigmoid(float x) {
  asm("tanh.approx.f32 %0, %0;" : "+f"(x));
  return 0.5F + 0.5F * x;
}

// What GELU multiplies x by.
template <Form form>
PINNA_INLINE float gate_of(float x) {
  if constexpr (form == Form::erf) return 0.5F + 0.5F * erff(x * inverse_sqrt_2);
  if constexpr (form == Form::tanh) return sigmoid(tanh_form_scale * x * (1 + tanh_form_cubic * x * x));
  if constexpr (form == Form::quick) return sigmoid(quick_form_scale * x);
  if constexpr (form == Form::rough_tanh)
    return rough_sigmoid(x * (tanh_form_scale / 2 + tanh_form_scale / 2 * tanh_form_cubic * (x * x)));
  if constexpr (form == Form::rough_quick) return rough_sigmoid(quick_form_scale / 2 * x);
  if constexpr (form == Form::rough_erf) {
    // A fitted odd quintic, at a third of erff's instructions. It would turn back further out.
    const float square = fminf(x * x, 64);
    return rough_sigmoid(x * (0.797507884F + square * (0.0370056460F - 0.000351516789F * square)));
  }
}

template <Form form>
PINNA_INLINE float gelu(float x) {
  if constexpr (form == Form::ggml || form == Form::rough_ggml) {
    constexpr float limit = 10;
    const float rounded = round_to_half(x);
    const float gate = gate_of < form == Form::ggml ? Form::tanh : Form::rough_tanh > (rounded);
    return x <= -limit ? 0 : x >= limit ? x : round_to_half(rounded * gate);
  } else {
    return x == -INFINITY ? 0 : x * gate_of<form>(x);
  }
}

template <Form form>
PINNA_INLINE float gelu_slope(float x) {
  constexpr float inverse_sqrt_2_pi = 0.3989422804014327F;
  const float gate = gate_of<form>(x);
  if (form == Form::erf) return gate + x * inverse_sqrt_2_pi * expf(-0.5F * x * x);
  if (form == Form::rough_erf) return gate + x * inverse_sqrt_2_pi * fast_exp2(-0.5F * log2_e * x * x);
  const float inner_slope = form == Form::tanh ? tanh_form_scale * (1 + 3 * tanh_form_cubic * x * x) : quick_form_scale;
  return gate + x * gate * (1 - gate) * inner_slope;
}

template <Form form, int Count>
PINNA_INLINE void activate(float (&values)[Count]) {
#pragma unroll
  for (float& value : values) value = gelu<form>(value);
}

template <int Count>
PINNA_INLINE void activate(Form form, float (&values)[Count]) {
  // The models' two come before the jump table, which costs a load.
  if (form == Form::none) return;
  if (form == Form::rough_erf) return activate<Form::rough_erf>(values);
  switch (form) {
    case Form::erf: return activate<Form::erf>(values);
    case Form::tanh: return activate<Form::tanh>(values);
    case Form::quick: return activate<Form::quick>(values);
    case Form::ggml: return activate<Form::ggml>(values);
    case Form::rough_tanh: return activate<Form::rough_tanh>(values);
    case Form::rough_quick: return activate<Form::rough_quick>(values);
    default: return activate<Form::rough_ggml>(values);
  }
}

}  // namespace pinna::cuda
