// The ResidualNorm op. A workgroup takes one row, and keeps it in registers. The kernel is bound by memory latency, so
// it issues all its loads before the first reduction.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
#include "tensor.glsl"
#include "reduce.glsl"

// Each thread holds this many quads (four consecutive elements) of the row.
layout(constant_id = 20) const uint QUADS = 1;
layout(constant_id = 21) const uint SPLITS = 0;

layout(push_constant) uniform Parameters {
  STANDARD_PARAMETERS(9);
  uint columns;
  float x_epsilon;
  float out_epsilon;
} op;

// `x` and `new_x` are the same tensor.
PREFETCHED_INPUT(0, x)
INPUT(1, partials)
INPUT(2, bias)
PREFETCHED_INPUT(3, x_weight)
PREFETCHED_INPUT(4, x_bias)
PREFETCHED_INPUT(5, out_weight)
PREFETCHED_INPUT(6, out_bias)
OUTPUT(7, new_x)
OUTPUT(8, result)

struct Norm {
  vec4 weight[QUADS];
  vec4 bias[QUADS];
};

vec4 values[QUADS];

uint own_column(uint i) { return (i * THREADS + thread_index()) * 4; }

void load_row(uint row) {
  [[unroll]] for (uint i = 0; i < QUADS; ++i) {
    values[i] = bias_load4(0, own_column(i), op.columns);
    [[unroll]] for (uint split = 0; split < SPLITS; ++split) {
      values[i] += partials_load4(row, split * op.columns + own_column(i), SPLITS * op.columns);
    }
    values[i] += x_load4(row, own_column(i), op.columns);
  }
}

// Returns the mean of the row's values (power 1) or of their squares (power 2).
float row_mean(uint power) {
  float sum = 0.0;
  [[unroll]] for (uint i = 0; i < QUADS; ++i) {
    sum += own_column(i) < op.columns ? sum_of(power == 2 ? values[i] * values[i] : values[i]) : 0.0;
  }
  return sum_over(sum, THREADS) / op.columns;
}

void normalise(Norm norm, float epsilon) {
  const float mean = row_mean(1);
  [[unroll]] for (uint i = 0; i < QUADS; ++i) values[i] -= mean;
  const float inverse_deviation = inversesqrt(row_mean(2) + epsilon);
  [[unroll]] for (uint i = 0; i < QUADS; ++i) {
    values[i] = fma(values[i] * inverse_deviation, norm.weight[i], norm.bias[i]);
  }
}

void main() {
  const uint row = group_index();
  Norm x_norm, out_norm;
  [[unroll]] for (uint i = 0; i < QUADS; ++i) {
    x_norm.weight[i] = x_weight_load4(0, own_column(i), op.columns);
    x_norm.bias[i] = x_bias_load4(0, own_column(i), op.columns);
    out_norm.weight[i] = out_weight_load4(0, own_column(i), op.columns);
    out_norm.bias[i] = out_bias_load4(0, own_column(i), op.columns);
  }
  load_row(row);
  if (x_weight_format != ABSENT) normalise(x_norm, op.x_epsilon);
  [[unroll]] for (uint i = 0; i < QUADS; ++i) new_x_store4(row, own_column(i), op.columns, values[i]);
  if (result_format == ABSENT) return;
  normalise(out_norm, op.out_epsilon);
  [[unroll]] for (uint i = 0; i < QUADS; ++i) result_store4(row, own_column(i), op.columns, values[i]);
}
