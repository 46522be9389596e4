// im2col, which turns a convolution into a GEMM. Each row of the result holds the channels of the taps that one output
// position reads, followed by zeros. With one tap, the kernel just converts and pads a GEMM's input. It is bound by
// memory bandwidth.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "convolution.glsl"

vec4 load_quad(Place place, uint own_frame) {
  const uint DIVISOR = max(CHANNELS, 1);
  vec4 quad = vec4(0);
  [[unroll]] for (uint i = 0; i < (CHANNELS % 4 == 0 ? 1 : 4); ++i) {
    const uint column = place.column + i;
    uint row;
    if (!find_input(place, own_frame, column / DIVISOR, row) || column >= TAPS * CHANNELS) continue;
    if (CHANNELS % 4 == 0) {
      quad = x_load4(row, column % DIVISOR, CHANNELS);
    } else {
      quad[i] = x_load(row, column % DIVISOR);
    }
  }
  return quad;
}

void main() {
  Place place;
  if (!find_own_place(place)) return;
  vec4 quads[OWN_FRAMES];
  [[unroll]] for (uint i = 0; i < OWN_FRAMES; ++i) quads[i] = load_quad(place, i);
  [[unroll]] for (uint i = 0; i < OWN_FRAMES; ++i) store_frame(place, i, quads[i]);
}
