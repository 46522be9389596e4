// A depthwise convolution with its bias and activation. A thread's frames share each tap's weights, and the compiler
// merges their loads of the same input. A short kernel is bound by memory bandwidth, and a long one by the L1 cache's.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "convolution.glsl"
#include "activation.glsl"

const uint MAX_UNROLLED_TAPS = 9;
const uint ROUNDS = (TAPS + MAX_UNROLLED_TAPS - 1) / MAX_UNROLLED_TAPS;
const uint ROUND_TAPS = (TAPS + ROUNDS - 1) / ROUNDS;

void main() {
  Place place;
  if (!find_own_place(place)) return;
  vec4 sums[OWN_FRAMES];
  [[unroll]] for (uint i = 0; i < OWN_FRAMES; ++i) sums[i] = bias_load4(0, place.column, CHANNELS);
  [[dont_unroll]] for (uint round = 0; round < ROUNDS; ++round) {
    [[unroll]] for (uint step = 0; step < ROUND_TAPS; ++step) {
      const uint tap = round * ROUND_TAPS + step;
      const bool is_tap = ROUNDS * ROUND_TAPS == TAPS || tap < TAPS;
      const vec4 weights = weights_load4(min(tap, TAPS - 1), place.column, CHANNELS);
      [[unroll]] for (uint i = 0; i < OWN_FRAMES; ++i) {
        uint row;
        const bool is_real = find_input(place, i, tap, row);
        const vec4 inputs = mix(vec4(0), x_load4(row, place.column, CHANNELS), bvec4(is_real));
        sums[i] = mix(sums[i], fma(inputs, weights, sums[i]), bvec4(is_tap));
      }
    }
  }
  [[unroll]] for (uint i = 0; i < OWN_FRAMES; ++i) store_frame(place, i, activate(ACTIVATION, sums[i]));
}
