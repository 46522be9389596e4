// im2col for a 1-D convolution, which turns it into a GEMM. Each row of the result holds the `taps` input frames that
// one output frame reads, followed by zeros up to `columns`. With one tap, the kernel just converts and pads a GEMM's
// input. Each thread writes four consecutive elements. The kernel is bound by memory bandwidth, and is cheap beside the
// GEMM.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
#include "tensor.glsl"

layout(push_constant) uniform Parameters {
  STANDARD_PARAMETERS(2);
  uint rows;
  uint columns;
  uint frames;
  uint channels;
  uint taps;
  uint stride;
  uint padding;
} op;

INPUT(0, x)
OUTPUT(1, result)

// Returns the input frame that an element of the result comes from. In the left padding the unsigned index wraps
// around, so one comparison with op.frames rejects the padding at both ends.
uint frame_of(uint row, uint column) { return row * op.stride + column / op.channels - op.padding; }
bool is_input(uint row, uint column) { return column < op.taps * op.channels && frame_of(row, column) < op.frames; }

void main() {
  const uint index = group_index() * THREADS + thread_index();
  const uint row_quads = (op.columns + 3) / 4;
  const uint row = index / row_quads, column = index % row_quads * 4;
  if (row >= op.rows) return;
  vec4 quad = vec4(0);
  if ((x_format & WHOLE_QUADS) != 0) {
    if (is_input(row, column)) quad = x_load4(frame_of(row, column), column % op.channels, op.channels);
  } else {
    [[unroll]] for (uint i = 0; i < 4; ++i) {
      if (is_input(row, column + i)) quad[i] = x_load(frame_of(row, column + i), (column + i) % op.channels);
    }
  }
  result_store4(row, column, op.columns, quad);
}
