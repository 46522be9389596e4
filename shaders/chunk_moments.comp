// The first pass of statistics over time: the mean of each column in each chunk of a sequence's frames, and the sum of
// the squared deviations from that mean. A workgroup holds a chunk of TILE_COLUMNS columns in registers, so it reads x
// once although it finds the mean first. The kernel is bound by memory bandwidth.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
#include "tensor.glsl"
#include "sequences.glsl"

layout(constant_id = 20) const uint CHUNK_FRAMES = 128;
layout(constant_id = 21) const uint TILE_COLUMNS = 64;

layout(push_constant) uniform Parameters {
  STANDARD_PARAMETERS(4);
  uint frames;
  uint columns;
  // If a sequence is cut into pieces, x starts at this frame of it.
  uint first_frame;
} op;

INPUT(0, x)
TABLE(1, lengths, readonly)
// These have a row for each chunk. That of a chunk without real frames is not written.
OUTPUT(2, means)
OUTPUT(3, squares)

const uint ROW_QUADS = TILE_COLUMNS / 4;
const uint LANES = THREADS / ROW_QUADS;
const uint OWN_FRAMES = CHUNK_FRAMES / LANES;

shared vec4 lane_sums[2][LANES][ROW_QUADS];

uint own_lane() { return thread_index() / ROW_QUADS; }
uint own_quad() { return thread_index() % ROW_QUADS; }

// Each call has its own `round`, so that it need not wait for the readers of the last.
vec4 sum_over_lanes(vec4 own, uint round) {
  lane_sums[round][own_lane()][own_quad()] = own;
  barrier();
  vec4 sum = vec4(0);
  [[unroll]] for (uint lane = 0; lane < LANES; ++lane) sum += lane_sums[round][lane][own_quad()];
  return sum;
}

void main() {
  const uint tiles = ceil_div(op.columns, TILE_COLUMNS), chunks = ceil_div(op.frames, CHUNK_FRAMES);
  const uint chunk = group_index() / tiles, sequence = chunk / chunks, first = chunk % chunks * CHUNK_FRAMES;
  const uint column = group_index() % tiles * TILE_COLUMNS + own_quad() * 4;
  const uint real_frames = length_of(sequence, op.first_frame + op.frames);
  if (real_frames <= op.first_frame + first) return;
  const uint count = min(real_frames - op.first_frame - first, CHUNK_FRAMES);

  vec4 values[OWN_FRAMES], sum = vec4(0), squares = vec4(0);
  [[unroll]] for (uint i = 0; i < OWN_FRAMES; ++i) {
    values[i] = x_load4(sequence * op.frames + first + min(i * LANES + own_lane(), count - 1), column, op.columns);
  }
  [[unroll]] for (uint i = 0; i < OWN_FRAMES; ++i) {
    sum += mix(vec4(0), values[i], bvec4(i * LANES + own_lane() < count));
  }
  const vec4 mean = sum_over_lanes(sum, 0) / count;
  [[unroll]] for (uint i = 0; i < OWN_FRAMES; ++i) {
    const vec4 deviations = mix(vec4(0), values[i] - mean, bvec4(i * LANES + own_lane() < count));
    squares = fma(deviations, deviations, squares);
  }
  squares = sum_over_lanes(squares, 1);
  if (own_lane() != 0) return;
  means_store4(chunk, column, op.columns, mean);
  squares_store4(chunk, column, op.columns, squares);
}
