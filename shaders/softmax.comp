// Softmax, log-softmax, row maximum and log-sum-exp. row_reduction.glsl describes how threads share a row. One pass
// finds both the maximum and the sum of exponentials (online softmax). The kernel is bound by memory bandwidth.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
#include "tensor.glsl"
#include "reduce.glsl"

const uint SOFTMAX = 0, LOG_SOFTMAX = 1, MAXIMUM = 2, LOG_SUM_EXP = 3;

layout(constant_id = 25) const uint MODE = SOFTMAX;
const bool WRITES_ROWS = MODE == SOFTMAX || MODE == LOG_SOFTMAX;

layout(push_constant) uniform Parameters {
  STANDARD_PARAMETERS(2);
  uint rows;
  uint columns;
  float scale;
} op;

INPUT(0, x)
OUTPUT(1, result)

#include "row_reduction.glsl"

vec4 values[QUADS];

void load_round(uint row, uint round, uint shift) {
  [[unroll]] for (uint i = 0; i < QUADS; ++i) values[i] = x_load4(row, column_of(round, i, shift), op.columns);
  [[dont_flatten]] if (is_full(round, shift)) return;
  [[unroll]] for (uint i = 0; i < QUADS; ++i) {
    values[i] = inside_or(values[i], column_of(round, i, shift), op.columns, MINUS_INFINITY);
  }
}

// Returns exp(scale * (quad - row_max)). A maximum of minus infinity is clamped to a finite number, so that inputs of
// minus infinity give 0 and not NaN.
vec4 shifted_exp(vec4 quad, float row_max) { return exp2((quad - max(row_max, LOWEST)) * (op.scale * LOG2_E)); }

bool has_nan(vec4 quad) {
  const uvec4 magnitudes = floatBitsToUint(quad) << 1;
  return max(max(magnitudes.x, magnitudes.y), max(magnitudes.z, magnitudes.w)) > 0xff000000u;
}

// A driver's exp2 need not pass a NaN on, but a sum does. The values are scaled down so that their sum cannot overflow.
bool round_has_nan() {
  vec4 sums = vec4(0);
  [[unroll]] for (uint i = 0; i < QUADS; ++i) sums = fma(values[i], vec4(exp2(-16.0)), sums);
  return is_nan(sum_of(sums));
}

// Folds one round into the running maximum and sum. In MAXIMUM mode, `sum` instead counts the quads that hold a NaN.
void add_round(inout float row_max, inout float sum) {
  const float earlier_max = row_max;
  [[unroll]] for (uint i = 0; i < QUADS; ++i) row_max = max(row_max, max_of(values[i]));
  if (MODE != MAXIMUM) sum *= shifted_exp(vec4(earlier_max), row_max).x;
  [[unroll]] for (uint i = 0; i < QUADS; ++i) {
    sum += MODE == MAXIMUM ? float(has_nan(values[i])) : sum_of(shifted_exp(values[i], row_max));
  }
  if (MODE != MAXIMUM && round_has_nan()) sum = NOT_A_NUMBER;
}

void main() {
  const uint row = min(own_row(), op.rows - 1);
  const uint shift = !SHIFTED ? 0 : WRITES_ROWS ? SHIFT_OF(result, row) : SHIFT_OF(x, row);
  float own_max = MINUS_INFINITY, own_sum = 0.0;
  for (uint round = 0; round < round_count(shift); ++round) {
    load_round(row, round, shift);
    add_round(own_max, own_sum);
  }
  const float row_max = max_over(own_max, LANES);
  const float sum = sum_over(MODE == MAXIMUM ? own_sum : own_sum * shifted_exp(vec4(own_max), row_max).x, LANES);
  if (own_row() >= op.rows) return;

  if (!WRITES_ROWS) {
    const float maximum = sum > 0.0 ? NOT_A_NUMBER : row_max;
    const float log_sum_exp = is_nan(sum) ? sum : sum > 0.0 ? row_max + log(sum) : MINUS_INFINITY;
    if (own_lane() == 0) result_store(row, 0, MODE == MAXIMUM ? maximum : log_sum_exp);
    return;
  }
  const float inverse = is_nan(sum) ? sum : sum > 0.0 ? 1.0 / sum : 0.0;
  const float log_sum = is_nan(sum) ? sum : sum > 0.0 ? log(sum) : 0.0;
  // The output pass runs backwards, because the last round is still in registers and the end of the row is the part
  // most likely to be cached.
  for (uint left = round_count(shift); left > 0; --left) {
    if (left < round_count(shift)) load_round(row, left - 1, shift);
    [[unroll]] for (uint i = 0; i < QUADS; ++i) {
      const vec4 quad = MODE == SOFTMAX ? shifted_exp(values[i], row_max) * inverse
                                        : (values[i] - max(row_max, LOWEST)) * op.scale - log_sum;
      result_store4(row, column_of(left - 1, i, shift), op.columns, quad);
    }
  }
}
