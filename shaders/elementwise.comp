// Copy, Add, Multiply, Activate, Glu and GluBackward. Each thread handles QUADS quads (four consecutive elements each)
// that lie THREADS quads apart, and loads them all before it stores any. The kernel is bound by memory bandwidth.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
#include "tensor.glsl"
#include "activation.glsl"

const uint SUM = 0, PRODUCT = 1, GATED = 2, GATED_BACKWARD = 3;

layout(constant_id = 20) const uint MODE = SUM;
layout(constant_id = 21) const uint ACTIVATION = NO_ACTIVATION;
layout(constant_id = 22) const uint QUADS = 1;
layout(constant_id = 23) const bool REPEATS_Y = false;

layout(push_constant) uniform Parameters {
  STANDARD_PARAMETERS(5);
  uint rows;
  uint columns;
  uint row_quads;
  // A step of THREADS quads equals `step_rows` whole rows plus `step_quads` quads.
  uint step_rows;
  uint step_quads;
  // With REPEATS_Y, each row of y serves `y_repeats` rows of x. Earlier dispatches took `y_skipped` of the first's.
  uint y_repeats;
  uint y_skipped;
  float scale;
} op;

// In the gated modes, x is the gate half of the input and y is the up half. A bias is a y with a stride of 0.
INPUT(0, x)
INPUT(1, y)
// This is the weight in SUM, and the gradient of the output in GATED_BACKWARD.
INPUT(2, factor)
// In GATED_BACKWARD, `result` receives the gradient of the gate half.
OUTPUT(3, result)
OUTPUT(4, d_up)

void compute_and_store(uint row, uint column, vec4 x, vec4 y, vec4 factor) {
  vec4 result;
  if (MODE == SUM) {
    if (factor_format != ABSENT) x *= factor;
    result = activate(ACTIVATION, y_format == ABSENT ? x : x + y);
  } else if (MODE == PRODUCT) {
    result = (y_format == ABSENT ? x : x * y) * op.scale;
  } else if (MODE == GATED) {
    result = activate(ACTIVATION, x) * y;
  } else {
    [[unroll]] for (uint i = 0; i < 4; ++i) result[i] = factor[i] * y[i] * activation_slope(ACTIVATION, x[i]);
    d_up_store4(row, column, op.columns, factor * activate(ACTIVATION, x));
  }
  result_store4(row, column, op.columns, result);
}

void main() {
  uint rows[QUADS], columns[QUADS];
  vec4 x[QUADS], y[QUADS], factor[QUADS];
  const uint first = group_index() * QUADS * THREADS + thread_index();
  uint next_row = first / op.row_quads, quad = first - next_row * op.row_quads;
  [[unroll]] for (uint i = 0; i < QUADS; ++i) {
    const uint row = min(next_row, op.rows - 1);
    rows[i] = next_row;
    columns[i] = quad * 4 - (REPEATS_Y ? 0 : SHIFT_OF(result, row));
    // The row and quad advance by additions, because an integer division for each quad would cost as much as its GELU.
    quad += op.step_quads;
    next_row += op.step_rows + uint(quad >= op.row_quads);
    if (quad >= op.row_quads) quad -= op.row_quads;
    x[i] = x_load4(row, columns[i], op.columns);
    y[i] = y_load4(REPEATS_Y ? (row + op.y_skipped) / op.y_repeats : row, columns[i], op.columns);
    factor[i] = factor_load4(row, columns[i], op.columns);
  }
  [[unroll]] for (uint i = 0; i < QUADS; ++i) {
    if (rows[i] < op.rows) compute_and_store(rows[i], columns[i], x[i], y[i], factor[i]);
  }
}
