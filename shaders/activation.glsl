// The GELU variants and their derivatives. Each variant is x * gate(x), where the gate rises smoothly from 0 to 1.

// These have the values of pinna::Activation.
const uint NO_ACTIVATION = 0, GELU_ERF = 1, GELU_TANH = 2, GELU_QUICK = 3, GELU_GGML = 4;

// The tanh variant is computed as a sigmoid, because (1 + tanh(u)) / 2 = sigmoid(2 u). Its scale is thus 2 sqrt(2 /
// pi).
const float TANH_SCALE = 1.5957691216;
const float TANH_CUBIC = 0.044715;
const float QUICK_SCALE = 1.702;
// ggml's GELU returns 0 or x itself from this magnitude on.
const float GGML_CUTOFF = 10.0;
// Beyond this magnitude every gate is 0 or 1 in f32. Treating such inputs apart avoids infinity * 0, which is NaN.
const float SATURATION = 60.0;

float sigmoid(float x) { return 1.0 / (1.0 + exp2(-LOG2_E * x)); }
float gaussian(float x) { return exp2(-0.5 * LOG2_E * x * x); }

// Approximates the standard normal CDF to within 7.5e-8, by formula 26.2.17 of Abramowitz and Stegun's Handbook of
// Mathematical Functions. The coefficients are the book's, multiplied by 1 / sqrt(2 pi), and scripts/fit-polynomials
// measures their error.
float normal_cdf(float x) {
  const float t = 1.0 / fma(0.2316419, abs(x), 1.0);
  const float series =
      fma(fma(fma(fma(0.5307027145, t, -0.7265760135), t, 0.7107068705), t, -0.142248368), t, 0.127414796);
  const float tail = series * t * gaussian(x);
  return mix(1.0 - tail, tail, x < 0.0);
}

float gelu_gate(uint activation, float x) {
  if (activation == GELU_ERF) return normal_cdf(x);
  return sigmoid(activation == GELU_QUICK ? QUICK_SCALE * x : TANH_SCALE * x * fma(TANH_CUBIC * x, x, 1.0));
}

float activate(uint activation, float x) {
  if (activation == NO_ACTIVATION) return x;
  if (activation != GELU_GGML) return mix(x * gelu_gate(activation, x), 0.0, x < -SATURATION);
  const float rounded = round_small_to_f16(x);
  return mix(mix(round_small_to_f16(rounded * gelu_gate(activation, rounded)), x, x >= GGML_CUTOFF), 0.0,
             x <= -GGML_CUTOFF);
}

vec4 activate(uint activation, vec4 x) {
  return vec4(activate(activation, x.x), activate(activation, x.y), activate(activation, x.z),
              activate(activation, x.w));
}

float activation_slope(uint activation, float x) {
  const float INVERSE_SQRT_2_PI = 0.3989422804;
  x = mix(x, sign(x) * SATURATION, abs(x) > SATURATION);
  const float gate = gelu_gate(activation, x);
  if (activation == GELU_ERF) return fma(x * INVERSE_SQRT_2_PI, gaussian(x), gate);
  const float inner_slope = activation == GELU_QUICK ? QUICK_SCALE : TANH_SCALE * fma(3.0 * TANH_CUBIC * x, x, 1.0);
  return fma(x * inner_slope, gate * gelu_gate(activation, -x), gate);
}
