// Prepares an operand of the int8 GEMM, as compute/matmul_support.h describes, after a layer norm if there is one. A
// workgroup takes one row. Eight neighbouring threads share each 128 values, and hold every eighth quad of them, so four
// of the Hadamard transform's seven stages stay in registers and three take shuffles. Memory bandwidth bounds it.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
#include "tensor.glsl"
#include "reduce.glsl"

layout(push_constant) uniform Parameters {
  STANDARD_PARAMETERS(5);
  uint columns;
  uint padded_columns;
  float epsilon;
} op;

INPUT(0, x)
INPUT(1, norm_weight)
INPUT(2, norm_bias)
// Each word of the result holds four int8 values. The scales are a column.
TABLE(3, result, )
TABLE(4, scales, )

const uint ROTATION_BLOCK = 128;
const uint TEAM = 8;
const uint QUADS = 4;

vec4 values[QUADS];

uint column_of(uint quad) { return thread_index() / TEAM * ROTATION_BLOCK + (quad * TEAM + thread_index() % TEAM) * 4; }
vec4 inside_row(vec4 values, uint quad) { return inside_or(values, column_of(quad), op.columns, 0.0); }

void normalise() {
  vec4 weights[QUADS], biases[QUADS];
  float sum = 0.0, squares = 0.0;
  [[unroll]] for (uint i = 0; i < QUADS; ++i) {
    weights[i] = norm_weight_load4(0, column_of(i), op.columns);
    biases[i] = norm_bias_load4(0, column_of(i), op.columns);
    sum += sum_of(values[i]);
  }
  const float mean = sum_over(sum, THREADS) / op.columns;
  [[unroll]] for (uint i = 0; i < QUADS; ++i) {
    values[i] = inside_row(values[i] - mean, i);
    squares += dot(values[i], values[i]);
  }
  const float inverse_deviation = inversesqrt(sum_over(squares, THREADS) / op.columns + op.epsilon);
  [[unroll]] for (uint i = 0; i < QUADS; ++i) values[i] = inside_row(values[i] * inverse_deviation * weights[i] + biases[i], i);
}

void butterfly(inout vec4 first, inout vec4 second) {
  const vec4 difference = first - second;
  first += second;
  second = difference;
}

// The transform is left unnormalised, so it makes the values sqrt(128) times as large.
void rotate() {
  const uvec4 RANDOM_SIGNS = uvec4(0x243f6a88u, 0xbb67ae85u, 0x13198a2eu, 0xa54ff53au);
  [[unroll]] for (uint i = 0; i < QUADS; ++i) {
    const uvec4 signs = uvec4(RANDOM_SIGNS[i] >> thread_index() % TEAM * 4) << uvec4(31, 30, 29, 28) & 0x80000000u;
    vec4 quad = uintBitsToFloat(floatBitsToUint(values[i]) ^ signs);
    quad = quad.xxzz + vec4(1, -1, 1, -1) * quad.yyww;
    values[i] = quad.xyxy + vec4(1, 1, -1, -1) * quad.zwzw;
  }
  butterfly(values[0], values[1]);
  butterfly(values[2], values[3]);
  butterfly(values[0], values[2]);
  butterfly(values[1], values[3]);
  [[unroll]] for (uint bit = 0; bit < 3; ++bit) {
    const float own_sign = (thread_index() >> bit & 1) != 0 ? -1.0 : 1.0;
    [[unroll]] for (uint i = 0; i < QUADS; ++i) values[i] = own_sign * values[i] + subgroupShuffleXor(values[i], 1u << bit);
  }
}

// A NaN or an infinity has spread to its whole block by now, and makes the row's scale infinite.
void quantise(uint row) {
  const float MOST = 127.0, ROTATION_GAIN = 11.3137085;
  float largest = is_nan(values[0].x) ? -MINUS_INFINITY : 1e-30;
  [[unroll]] for (uint i = 0; i < QUADS; ++i) largest = max(largest, max_of(abs(values[i])));
  largest = max_over(largest, THREADS);
  if (thread_index() == 0) scales_words[scales_index(row, 0)] = floatBitsToUint(largest / (MOST * ROTATION_GAIN));
  if (column_of(0) >= op.padded_columns) return;
  [[unroll]] for (uint i = 0; i < QUADS; ++i) {
    // Adding 1.5 * 2^23 leaves the nearest integer in the low bits, and is faster than a conversion.
    const uvec4 bytes = floatBitsToUint(values[i] * (MOST / largest) + 12582912.0) & 0xffu;
    result_words[result_index(row, column_of(i) / 4)] = bytes.x | bytes.y << 8 | bytes.z << 16 | bytes.w << 24;
  }
}

void main() {
  const uint row = group_index();
  [[unroll]] for (uint i = 0; i < QUADS; ++i) values[i] = inside_row(x_load4(row, column_of(i), op.columns), i);
  if (norm_weight_format != ABSENT) normalise();
  rotate();
  quantise(row);
}
