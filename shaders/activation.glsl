// The forms of GELU, each as x times a smooth step, and their derivatives.

// The values of pinna::Activation.
const uint NO_ACTIVATION = 0, GELU_ERF = 1, GELU_TANH = 2, GELU_QUICK = 3, GELU_GGML = 4;

const float TANH_SCALE = 1.5957691216;  // 2 sqrt(2 / pi)
const float TANH_CUBIC = 0.044715;
const float QUICK_SCALE = 1.702;
// Every step is flat to f32's precision beyond this, and clamping keeps infinities out of products with zero.
const float FLAT_BEYOND = 60.0;

float sigmoid(float x) { return 1.0 / (1.0 + exp2(-LOG2_E * x)); }
float gaussian(float x) { return exp2(-0.5 * LOG2_E * x * x); }

// The normal distribution function by Abramowitz and Stegun's 26.2.17, within 7.5e-8.
float normal_step(float x) {
  const float t = 1.0 / fma(0.2316419, abs(x), 1.0);
  const float series =
      fma(fma(fma(fma(0.5307027145, t, -0.7265760135), t, 0.7107068705), t, -0.142248368), t, 0.127414796);
  const float tail = series * t * gaussian(x);
  return mix(1.0 - tail, tail, x < 0.0);
}

float smooth_step(uint form, float x) {
  if (form == GELU_ERF) return normal_step(x);
  return sigmoid(form == GELU_QUICK ? QUICK_SCALE * x : TANH_SCALE * x * fma(TANH_CUBIC * x, x, 1.0));
}

float activate(uint form, float x) {
  if (form == NO_ACTIVATION) return x;
  if (form != GELU_GGML) return mix(x * smooth_step(form, x), 0.0, x < -FLAT_BEYOND);
  const float rounded = round_small_to_f16(x);
  return mix(mix(round_small_to_f16(rounded * smooth_step(form, rounded)), x, x >= 10.0), 0.0, x <= -10.0);
}

vec4 activate(uint form, vec4 x) {
  return vec4(activate(form, x.x), activate(form, x.y), activate(form, x.z), activate(form, x.w));
}

float activation_slope(uint form, float x) {
  x = mix(x, sign(x) * FLAT_BEYOND, abs(x) > FLAT_BEYOND);
  const float height = smooth_step(form, x);
  if (form == GELU_ERF) return fma(x * 0.3989422804, gaussian(x), height);
  const float inner_slope = form == GELU_QUICK ? QUICK_SCALE : TANH_SCALE * fma(3.0 * TANH_CUBIC * x, x, 1.0);
  return fma(x * inner_slope, height * smooth_step(form, -x), height);
}
