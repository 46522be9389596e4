// A gated DepthwiseConv along time, as a conformer has it. A workgroup takes a run of frames of one sequence, in
// ROW_QUADS quads (four consecutive channels), and passes each input through its gate once, on the way to shared
// memory. Latency bounds it for one clip, and memory bandwidth for a batch.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
#include "tensor.glsl"
#include "sequences.glsl"
#include "activation.glsl"

layout(constant_id = 20) const uint CHANNELS = 1;
layout(constant_id = 21) const uint TAPS = 1;
layout(constant_id = 22) const uint ROW_QUADS = 8;
layout(constant_id = 23) const uint ACTIVATION = 0;

layout(push_constant) uniform Parameters {
  STANDARD_PARAMETERS(6);
  uint frames;
  uint out_frames;
  uint padding;
} op;

INPUT(0, gates)
INPUT(1, ups)
TABLE(2, lengths, readonly)
PREFETCHED_INPUT(3, weights)
PREFETCHED_INPUT(4, bias)
OUTPUT(5, result)

const uint RUN_FRAMES = THREADS / ROW_QUADS;
const uint INPUT_FRAMES = RUN_FRAMES + TAPS - 1;
const uint LOADS = (INPUT_FRAMES + RUN_FRAMES - 1) / RUN_FRAMES;
const uint COLUMN_GROUPS = (CHANNELS + 4 * ROW_QUADS - 1) / (4 * ROW_QUADS);

shared vec4 inputs[LOADS * THREADS];

void main() {
  const uint runs = ceil_div(op.out_frames, RUN_FRAMES), run = group_index() / COLUMN_GROUPS;
  const uint sequence = run / runs, first_frame = run % runs * RUN_FRAMES, own_frame = thread_index() / ROW_QUADS;
  const uint column = (group_index() % COLUMN_GROUPS * ROW_QUADS + thread_index() % ROW_QUADS) * 4;
  const uint real_frames = length_of(sequence, op.frames);
  vec4 sum = bias_load4(0, column, CHANNELS), own_weights[TAPS];
  [[unroll]] for (uint tap = 0; tap < TAPS; ++tap) own_weights[tap] = weights_load4(tap, column, CHANNELS);
  [[unroll]] for (uint i = 0; i < LOADS; ++i) {
    // In the padding before a sequence the unsigned frame wraps around, so one comparison rejects both ends.
    const uint frame = first_frame + min(i * RUN_FRAMES + own_frame, INPUT_FRAMES - 1) - op.padding;
    const uint row = sequence * op.frames + min(frame, op.frames - 1);
    const vec4 gated = activate(SIGMOID, gates_load4(row, column, CHANNELS)) * ups_load4(row, column, CHANNELS);
    inputs[i * THREADS + thread_index()] = mix(vec4(0), gated, bvec4(frame < real_frames));
  }
  barrier();
  [[unroll]] for (uint tap = 0; tap < TAPS; ++tap) {
    sum = fma(inputs[thread_index() + tap * ROW_QUADS], own_weights[tap], sum);
  }
  if (first_frame + own_frame < op.out_frames) {
    result_store4(sequence * op.out_frames + first_frame + own_frame, column, CHANNELS, activate(ACTIVATION, sum));
  }
}
