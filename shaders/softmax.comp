// Softmax, and a row's maximum or log-sum-exp. One pass keeps a running maximum and the sum of exponentials below it.
// Bound by memory.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
#include "tensor.glsl"
#include "reduce.glsl"

const uint SOFTMAX = 0, MAXIMUM = 1, LOG_SUM_EXP = 2;

layout(constant_id = 25) const uint MODE = SOFTMAX;

layout(push_constant) uniform Parameters {
  STANDARD_PARAMETERS(2);
  uint rows;
  uint columns;
  float scale;
} op;

INPUT(0, x)
OUTPUT(1, result)

#include "row_walk.glsl"

vec4 values[QUADS];

void load_round(uint row, uint round, uint shift) {
  [[unroll]] for (uint i = 0; i < QUADS; ++i) values[i] = x_load4(row, column_of(round, i, shift), op.columns);
  [[dont_flatten]] if (is_full(round, shift)) return;
  [[unroll]] for (uint i = 0; i < QUADS; ++i) {
    values[i] = inside_or(values[i], column_of(round, i, shift), op.columns, MINUS_INFINITY);
  }
}

// A peak of minus infinity is raised, so that values of minus infinity weigh 0.
vec4 weigh(vec4 quad, float peak) { return exp2((quad - max(peak, LOWEST)) * (op.scale * LOG2_E)); }

bool has_nan(vec4 quad) {
  const uvec4 sizes = floatBitsToUint(quad) << 1;
  return max(max(sizes.x, sizes.y), max(sizes.z, sizes.w)) > 0xff000000u;
}

// For the maximum alone, `total` only counts NaNs.
void add_round(inout float peak, inout float total) {
  const float earlier_peak = peak;
  [[unroll]] for (uint i = 0; i < QUADS; ++i) peak = max(peak, max_of(values[i]));
  if (MODE != MAXIMUM) total *= weigh(vec4(earlier_peak), peak).x;
  [[unroll]] for (uint i = 0; i < QUADS; ++i) {
    total += MODE == MAXIMUM ? float(has_nan(values[i])) : sum_of(weigh(values[i], peak));
  }
}

void main() {
  const uint row = min(own_row(), op.rows - 1);
  const uint shift = !SHIFTED ? 0 : MODE == SOFTMAX ? SHIFT_OF(result, row) : SHIFT_OF(x, row);
  float own_peak = MINUS_INFINITY, own_total = 0.0;
  for (uint round = 0; round < round_count(shift); ++round) {
    load_round(row, round, shift);
    add_round(own_peak, own_total);
  }
  const float peak = max_over(own_peak, LANES);
  const float total = sum_over(MODE == MAXIMUM ? own_total : own_total * weigh(vec4(own_peak), peak).x, LANES);
  if (own_row() >= op.rows) return;

  if (MODE != SOFTMAX) {
    const float maximum = total > 0.0 ? NOT_A_NUMBER : peak;
    const float log_sum_exp = is_nan(total) ? total : total > 0.0 ? peak + log(total) : MINUS_INFINITY;
    if (own_lane() == 0) result_store(row, 0, MODE == MAXIMUM ? maximum : log_sum_exp);
    return;
  }
  const float inverse = is_nan(total) ? total : total > 0.0 ? 1.0 / total : 0.0;
  // Backwards, since the end of the row is the likeliest to be cached, and its last round is still in registers.
  for (uint left = round_count(shift); left > 0; --left) {
    if (left < round_count(shift)) load_round(row, left - 1, shift);
    [[unroll]] for (uint i = 0; i < QUADS; ++i) {
      result_store4(row, column_of(left - 1, i, shift), op.columns, weigh(values[i], peak) * inverse);
    }
  }
}
