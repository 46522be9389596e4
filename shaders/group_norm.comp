// The last pass of a group norm, which applies the statistics of merge_moments.comp. Each thread takes one quad (four
// consecutive columns) of OWN_FRAMES frames, which share their parameters. The kernel is bound by memory bandwidth.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
#include "tensor.glsl"
#include "activation.glsl"
#include "sequences.glsl"

layout(constant_id = 20) const uint ACTIVATION = NO_ACTIVATION;
layout(constant_id = 21) const uint OWN_FRAMES = 1;

layout(push_constant) uniform Parameters {
  STANDARD_PARAMETERS(7);
  uint sequences;
  uint frames;
  uint columns;
  // If a sequence is cut into pieces, x starts at this frame of it.
  uint first_frame;
} op;

INPUT(0, x)
TABLE(1, lengths, readonly)
INPUT(2, mean)
INPUT(3, inverse_deviation)
INPUT(4, weight)
INPUT(5, bias)
OUTPUT(6, result)

void main() {
  const uint index = group_index() * THREADS + thread_index();
  const uint row_quads = ceil_div(op.columns, 4), runs = ceil_div(op.frames, OWN_FRAMES);
  const uint run = index / row_quads, column = index % row_quads * 4;
  const uint sequence = run / runs, first = run % runs * OWN_FRAMES;
  if (sequence >= op.sequences) return;
  vec4 values[OWN_FRAMES];
  [[unroll]] for (uint i = 0; i < OWN_FRAMES; ++i) {
    values[i] = x_load4(sequence * op.frames + min(first + i, op.frames - 1), column, op.columns);
  }
  const uint real_frames = length_of(sequence, op.first_frame + op.frames);
  const vec4 mean = mean_load4(sequence, column, op.columns), bias = bias_load4(0, column, op.columns);
  const vec4 gain = inverse_deviation_load4(sequence, column, op.columns) * weight_load4(0, column, op.columns);
  [[unroll]] for (uint i = 0; i < OWN_FRAMES; ++i) {
    const vec4 normalised = activate(ACTIVATION, fma(values[i] - mean, gain, bias));
    const vec4 quad = mix(vec4(0), normalised, bvec4(op.first_frame + first + i < real_frames));
    if (first + i < op.frames) result_store4(sequence * op.frames + first + i, column, op.columns, quad);
  }
}
