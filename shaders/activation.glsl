// The activations and their derivatives. SiLU and each GELU variant are x * gate(x), where the gate rises smoothly from
// 0 to 1.

// These have the values of pinna::Activation.
const uint NO_ACTIVATION = 0, GELU_ERF = 1, GELU_TANH = 2, GELU_QUICK = 3, GELU_GGML = 4, RELU = 5, SILU = 6,
           SIGMOID = 7, TANH = 8;

// GELU's tanh variant is computed as a sigmoid, because (1 + tanh(u)) / 2 = sigmoid(2 u). Its scale is thus 2 sqrt(2 /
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

// Approximates the standard normal CDF. The polynomial is scripts/fit-polynomials' fit of the upper tail's base-2
// logarithm. Its error must be far below an f32 rounding, because it has one sign over a range of inputs, and so adds up
// in the next GEMM.
float normal_cdf(float x) {
  const float TAIL_END = 6.0;  // The tail beyond this is 1e-9.
  const float z = abs(x);
  float exponent = fma(fma(fma(4.47423357e-07, z, -8.65956485e-06), z, 6.9963454e-05), z, -0.000269814094);
  exponent = fma(fma(fma(exponent, z, -8.65953639e-06), z, 0.00695273223), z, -0.0524452494);
  exponent = fma(fma(fma(exponent, z, -0.4592191), z, -1.15110444), z, -1.0);
  const float tail = mix(exp2(exponent), 0.0, z > TAIL_END);
  return mix(1.0 - tail, tail, x < 0.0);
}

// Vulkan's tanh may overflow, and loses its precision near 0. The Taylor series serves there, and also passes a NaN on.
float hyperbolic_tangent(float x) {
  const float SERIES_LIMIT = 0.4;
  const float square = x * x;
  float series = fma(21844.0 / 6081075.0, square, -1382.0 / 155925.0);
  series = fma(fma(series, square, 62.0 / 2835.0), square, -17.0 / 315.0);
  series = fma(fma(series, square, 2.0 / 15.0), square, -1.0 / 3.0);
  const float decay = exp2(-2.0 * LOG2_E * abs(x));
  return mix(fma(series * square, x, x), sign(x) * (1.0 - decay) / (1.0 + decay), abs(x) >= SERIES_LIMIT);
}

float gate_of(uint activation, float x) {
  if (activation == SILU) return sigmoid(x);
  if (activation == GELU_ERF) return normal_cdf(x);
  return sigmoid(activation == GELU_QUICK ? QUICK_SCALE * x : TANH_SCALE * x * fma(TANH_CUBIC * x, x, 1.0));
}

float activate(uint activation, float x) {
  if (activation == NO_ACTIVATION) return x;
  if (activation == RELU) return mix(x, 0.0, x < 0.0 && !is_nan(x));
  if (activation == SIGMOID) return mix(sigmoid(x), x, is_nan(x));
  if (activation == TANH) return hyperbolic_tangent(x);
  if (activation != GELU_GGML) return mix(x * gate_of(activation, x), 0.0, x < -SATURATION);
  const float rounded = round_small_to_f16(x);
  return mix(mix(round_small_to_f16(rounded * gate_of(activation, rounded)), x, x >= GGML_CUTOFF), 0.0,
             x <= -GGML_CUTOFF);
}

vec4 activate(uint activation, vec4 x) {
  return vec4(activate(activation, x.x), activate(activation, x.y), activate(activation, x.z),
              activate(activation, x.w));
}

float activation_slope(uint activation, float x) {
  const float INVERSE_SQRT_2_PI = 0.3989422804;
  if (activation == RELU) return mix(float(x > 0.0), x, is_nan(x));
  if (activation == SIGMOID) return activate(SIGMOID, x) * sigmoid(-x);
  if (activation == TANH) return 4.0 * activate(SIGMOID, 2.0 * x) * sigmoid(-2.0 * x);
  x = mix(x, sign(x) * SATURATION, abs(x) > SATURATION);
  const float gate = gate_of(activation, x);
  if (activation == GELU_ERF) return fma(x * INVERSE_SQRT_2_PI, gaussian(x), gate);
  const float inner_slope = activation == SILU         ? 1.0
                            : activation == GELU_QUICK ? QUICK_SCALE
                                                       : TANH_SCALE * fma(3.0 * TANH_CUBIC * x, x, 1.0);
  return fma(x * inner_slope, gate * gate_of(activation, -x), gate);
}
