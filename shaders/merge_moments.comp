// The second pass of statistics over time, which merges the results of chunk_moments.comp over a sequence's chunks and
// a group's columns. LANES threads share each group. Those beyond its real parts add zeros, so neither LANES nor the
// padding changes a result. The kernel is bound by memory latency.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
#include "tensor.glsl"
#include "reduce.glsl"
#include "sequences.glsl"

layout(constant_id = 20) const uint CHUNK_FRAMES = 128;
layout(constant_id = 21) const uint GROUP_COLUMNS = 1;
layout(constant_id = 22) const uint LANES = 1;
// If this is true, `deviation` receives the inverse of the deviation.
layout(constant_id = 23) const bool INVERTS = false;

layout(push_constant) uniform Parameters {
  STANDARD_PARAMETERS(5);
  uint sequences;
  uint frames;
  uint groups;
  uint correction;
  float epsilon;
} op;

INPUT(0, chunk_means)
INPUT(1, chunk_squares)
TABLE(2, lengths, readonly)
// These have a row for each sequence, in which each column gets the result of its group.
OUTPUT(3, mean)
OUTPUT(4, deviation)

// A part is one column of one chunk.
struct Part {
  float count, mean, squares;
};

Part load_part(uint sequence, uint group, uint real_frames, uint part) {
  const uint chunk = part / GROUP_COLUMNS, column = group * GROUP_COLUMNS + part % GROUP_COLUMNS;
  const uint row = sequence * ceil_div(op.frames, CHUNK_FRAMES) + chunk;
  return Part(min(real_frames - chunk * CHUNK_FRAMES, CHUNK_FRAMES), chunk_means_load(row, column),
              chunk_squares_load(row, column));
}

void main() {
  const uint index = group_index() * (THREADS / LANES) + thread_index() / LANES, lane = thread_index() % LANES;
  const uint sequence = min(index / op.groups, op.sequences - 1), group = index % op.groups;
  const uint real_frames = length_of(sequence, op.frames);
  const uint parts = ceil_div(real_frames, CHUNK_FRAMES) * GROUP_COLUMNS;
  const float count = float(real_frames) * GROUP_COLUMNS;
  float sum = 0.0, squares = 0.0;
  for (uint i = lane; i < parts; i += LANES) {
    const Part part = load_part(sequence, group, real_frames, i);
    sum = fma(part.count, part.mean, sum);
  }
  const float mean = sum_over(sum, LANES) / max(count, 1.0);
  for (uint i = lane; i < parts; i += LANES) {
    const Part part = load_part(sequence, group, real_frames, i);
    squares += fma(part.count * (part.mean - mean), part.mean - mean, part.squares);
  }
  const float variance = sum_over(squares, LANES) / max(count - op.correction, 1.0) + op.epsilon;
  if (index / op.groups >= op.sequences) return;
  for (uint column = group * GROUP_COLUMNS + lane; column < (group + 1) * GROUP_COLUMNS; column += LANES) {
    mean_store(sequence, column, mean);
    if (deviation_format != ABSENT) deviation_store(sequence, column, INVERTS ? inversesqrt(variance) : sqrt(variance));
  }
}
