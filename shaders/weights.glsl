// Reads packed weights eight consecutive elements (a vec8) at a time. The kernel declares an INPUT named `weights` and
// a TABLE named `scales`. Rows are f32, f16 or int8, and are padded with zeros along K. For int8, each quantisation
// block of 32 weights has one word in `scales`, which holds an f16 scale and an f16 minimum.

const uint QUANTISATION_BLOCK = 32;
const bool QUANTISED = scales_format != ABSENT;

// Eight weights as they are stored. Converting them is a separate step, so that a prefetch does not wait for its load.
struct RawVec8 {
  uvec4 first;
  uvec4 second;
};

struct Vec8 {
  vec4 low;
  vec4 high;
};

RawVec8 fetch_weights(uint row, uint column) {
  if (QUANTISED) {
    const uvec2 values = weights_8_bytes[weights_index(row, column / 4) / 2];
    return RawVec8(uvec4(values, scales_words[scales_index(row, column / QUANTISATION_BLOCK)], 0), uvec4(0));
  }
  if (is_16_bit(weights_format)) return RawVec8(weights_16_bytes[weights_index(row, 0) / 8 + column / 8], uvec4(0));
  const uint quad = weights_index(row, column) / 4;
  return RawVec8(weights_16_bytes[quad], weights_16_bytes[quad + 1]);
}

// Converts four int8 values to value * scale + minimum. Integer-to-float conversion is slow, so each byte, with its
// sign bit flipped, becomes the low mantissa bits of the f16 number 1024 (0x6400). That f16 equals 1024 + 128 + value.
vec4 dequantise(uint word, vec2 scale_and_minimum) {
  const uvec2 halves = uvec2(word, word >> 8) & 0x00ff00ffu ^ 0x64806480u;
  precise vec4 values = vec4(unpackHalf2x16(halves.x), unpackHalf2x16(halves.y)).xzyw - (1024.0 + 128.0);
  return fma(values, scale_and_minimum.xxxx, scale_and_minimum.yyyy);
}

// These two do what fetch_weights and to_f32 do, for four weights.
uvec4 fetch_weight_quad(uint row, uint column) {
  if (QUANTISED) {
    const uint scale_and_minimum = scales_words[scales_index(row, column / QUANTISATION_BLOCK)];
    return uvec4(weights_words[weights_index(row, column / 4)], scale_and_minimum, 0, 0);
  }
  const uint quad = weights_index(row, column) / 4;
  return is_16_bit(weights_format) ? uvec4(weights_8_bytes[quad], 0, 0) : weights_16_bytes[quad];
}

vec4 quad_to_f32(uvec4 raw) {
  if (QUANTISED) return dequantise(raw.x, unpackHalf2x16(raw.y));
  return is_16_bit(weights_format) ? unpack_quad(F16, raw.xy) : uintBitsToFloat(raw);
}

Vec8 to_f32(RawVec8 raw) {
  if (QUANTISED) {
    const vec2 scale_and_minimum = unpackHalf2x16(raw.first.z);
    return Vec8(dequantise(raw.first.x, scale_and_minimum), dequantise(raw.first.y, scale_and_minimum));
  }
  if (is_16_bit(weights_format)) return Vec8(unpack_quad(F16, raw.first.xy), unpack_quad(F16, raw.first.zw));
  return Vec8(uintBitsToFloat(raw.first), uintBitsToFloat(raw.second));
}
