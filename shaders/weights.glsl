// Reads packed weights by octets: eight neighbours in a row. The kernel declares the INPUT `weights` and the TABLE
// `scales`. Rows are f32, f16, or int8 in words with an f16 scale and minimum for each 32, and are padded with zeros.

const bool QUANTISED = scales_format != ABSENT;

// As it lies in memory, so that fetching need not wait for it.
struct RawOctet {
  uvec4 first;
  uvec4 second;
};

struct Octet {
  vec4 low;
  vec4 high;
};

RawOctet fetch_weights(uint row, uint column) {
  if (QUANTISED) {
    const uvec2 values = weights_8_bytes[weights_index(row, column / 4) / 2];
    return RawOctet(uvec4(values, scales_words[scales_index(row, column / 32)], 0), uvec4(0));
  }
  if (is_16_bit(weights_format)) return RawOctet(weights_16_bytes[weights_index(row, 0) / 8 + column / 8], uvec4(0));
  const uint quad = weights_index(row, column) / 4;
  return RawOctet(weights_16_bytes[quad], weights_16_bytes[quad + 1]);
}

// Converting an integer is slow, so each byte is set into the mantissa of an f16 of 1024.
vec4 dequantise(uint word, vec2 scale_and_minimum) {
  const uvec2 halves = uvec2(word, word >> 8) & 0x00ff00ffu ^ 0x64806480u;
  precise vec4 values = vec4(unpackHalf2x16(halves.x), unpackHalf2x16(halves.y)).xzyw - (1024.0 + 128.0);
  return fma(values, scale_and_minimum.xxxx, scale_and_minimum.yyyy);
}

Octet widen(RawOctet raw) {
  if (QUANTISED) {
    const vec2 scale_and_minimum = unpackHalf2x16(raw.first.z);
    return Octet(dequantise(raw.first.x, scale_and_minimum), dequantise(raw.first.y, scale_and_minimum));
  }
  if (is_16_bit(weights_format)) return Octet(unpack_quad(F16, raw.first.xy), unpack_quad(F16, raw.first.zw));
  return Octet(uintBitsToFloat(raw.first), uintBitsToFloat(raw.second));
}
