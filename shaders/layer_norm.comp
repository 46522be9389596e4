// Layer norm, with an optional residual added first. row_reduction.glsl describes how threads share a row. Each thread
// keeps the mean of its own values and their squared deviations from it, and these are merged by the parallel form of
// Welford's algorithm, which avoids the cancellation in E[x^2] - E[x]^2. The kernel is bound by memory bandwidth.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
#include "tensor.glsl"
#include "reduce.glsl"

layout(push_constant) uniform Parameters {
  STANDARD_PARAMETERS(8);
  uint rows;
  uint columns;
  float epsilon;
} op;

INPUT(0, x)
INPUT(1, residual)
INPUT(2, weight)
INPUT(3, bias)
OUTPUT(4, sum)
OUTPUT(5, result)
OUTPUT(6, mean)
OUTPUT(7, inverse_deviation)

#include "row_reduction.glsl"

struct Moments {
  float count;
  float mean;
  float squares;
};

vec4 values[QUADS];

void load_round(uint row, uint round, uint shift) {
  [[unroll]] for (uint i = 0; i < QUADS; ++i) {
    const uint column = column_of(round, i, shift);
    values[i] = x_load4(row, column, op.columns);
    if (residual_format != ABSENT) values[i] += residual_load4(row, column, op.columns);
  }
}

void add_round(inout Moments moments, uint round, uint shift, bool full) {
  vec4 counts = vec4(0), sums = vec4(0), squares = vec4(0);
  [[unroll]] for (uint i = 0; i < QUADS; ++i) {
    counts += in_row_or(full, vec4(1), column_of(round, i, shift), 0.0);
    sums += in_row_or(full, values[i], column_of(round, i, shift), 0.0);
  }
  const float count = sum_of(counts);
  const float mean = sum_of(sums) / max(count, 1.0);
  [[unroll]] for (uint i = 0; i < QUADS; ++i) {
    const vec4 deviations = in_row_or(full, values[i] - mean, column_of(round, i, shift), 0.0);
    squares = fma(deviations, deviations, squares);
  }
  const float share = count / max(moments.count + count, 1.0);
  const float delta = mean - moments.mean;
  moments.squares += sum_of(squares) + moments.count * share * delta * delta;
  moments.mean += share * delta;
  moments.count += count;
}

void main() {
  const uint row = min(own_row(), op.rows - 1);
  const uint shift = SHIFTED ? SHIFT_OF(result, row) : 0;
  Moments own = Moments(0.0, 0.0, 0.0);
  for (uint round = 0; round < round_count(shift); ++round) {
    load_round(row, round, shift);
    if (is_full(round, shift)) {
      add_round(own, round, shift, true);
    } else {
      add_round(own, round, shift, false);
    }
  }
  const float mean = sum_over(own.count * own.mean, LANES) / op.columns;
  const float delta = own.mean - mean;
  const float inverse_deviation =
      inversesqrt(sum_over(own.squares + own.count * delta * delta, LANES) / op.columns + op.epsilon);
  if (own_row() >= op.rows) return;

  if (mean_format != ABSENT && own_lane() == 0) mean_store(row, 0, mean);
  if (inverse_deviation_format != ABSENT && own_lane() == 0) inverse_deviation_store(row, 0, inverse_deviation);
  // The output pass runs backwards, because the last round is still in registers and the end of the row is the part
  // most likely to be cached.
  for (uint left = round_count(shift); left > 0; --left) {
    if (left < round_count(shift)) load_round(row, left - 1, shift);
    [[unroll]] for (uint i = 0; i < QUADS; ++i) {
      const uint column = column_of(left - 1, i, shift);
      const vec4 result = fma((values[i] - mean) * inverse_deviation, weight_load4(0, column, op.columns),
                              bias_load4(0, column, op.columns));
      if (sum_format != ABSENT) sum_store4(row, column, op.columns, values[i]);
      result_store4(row, column, op.columns, result);
    }
  }
}
