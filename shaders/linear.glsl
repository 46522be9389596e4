// What the variants of the product share: their declarations, and what happens to a finished quad.

#include "common.glsl"
#include "tensor.glsl"
#include "activation.glsl"

layout(constant_id = 20) const uint ACTIVATION = NO_ACTIVATION;
// A workgroup's part of the result, and how many inputs it takes at a time.
layout(constant_id = 21) const uint TILE_ROWS = 64;
layout(constant_id = 22) const uint TILE_COLUMNS = 64;
layout(constant_id = 23) const uint TILE_DEPTH = 64;
// The part of a tile that one thread or subgroup sums.
layout(constant_id = 24) const uint PART_ROWS = 16;
layout(constant_id = 25) const uint PART_COLUMNS = 16;
// The shape of cooperative matrices.
layout(constant_id = 26) const uint MATRIX_ROWS = 16;
layout(constant_id = 27) const uint MATRIX_COLUMNS = 16;
layout(constant_id = 28) const uint MATRIX_DEPTH = 16;

layout(push_constant) uniform Parameters {
  STANDARD_PARAMETERS(10);
  uint rows;
  uint inputs;
  uint columns;
  uint result_columns;      // the rest go to the cache
  uint first_cache_column;  // counted over the bound planes
  uint cache_heads;
  uint cache_positions;
  float epsilon;
} op;

INPUT(0, x)
INPUT(1, norm_weight)
INPUT(2, norm_bias)
INPUT(3, weights)
TABLE(4, scales, readonly)
INPUT(5, bias)
INPUT(6, residual)
OUTPUT(7, result)
OUTPUT(8, cache)  // a row is a plane of keys or values: [slot][head][position][64]
TABLE(9, slot_mapping, readonly)

#include "weights.glsl"

const uint HEAD_SIZE = 64;

// All that finishing a quad reads, apart so that it can be fetched early.
struct Ending {
  vec4 bias;
  vec4 residual;
  ivec2 place;
};

Ending fetch_ending(uint row, uint column) {
  row = min(row, op.rows - 1);
  return Ending(bias_load4(0, column, op.columns), residual_load4(row, column, op.columns),
                cache_format == ABSENT ? ivec2(0) : ivec2(slot_mapping_int(row, 0), slot_mapping_int(row, 1)));
}

vec4 finished(vec4 sums, Ending ending) { return activate(ACTIVATION, sums + ending.bias) + ending.residual; }

void store_quad(uint row, uint column, vec4 quad, ivec2 place) {
  if (row >= op.rows || column >= op.columns) return;
  if (cache_format == ABSENT || result_format != ABSENT && column < op.result_columns) {
    result_store4(row, column, op.result_columns, quad);
  } else if (place.x >= 0) {
    const uint cache_column = column - op.result_columns + op.first_cache_column;
    const uint plane = cache_column / HEAD_SIZE / op.cache_heads;
    const uint head = cache_column / HEAD_SIZE - plane * op.cache_heads;
    const uint key = (place.x * op.cache_heads + head) * op.cache_positions + place.y;
    cache_store4(plane, key * HEAD_SIZE + cache_column % HEAD_SIZE, op.views[8].stride, quad);
  }
}

void finish(uint row, uint column, vec4 sums, Ending ending) {
  store_quad(row, column, finished(sums, ending), ending.place);
}

// Neighbouring workgroups take the same weights, which they then find in the cache.
uint tile_first_row() { return group_index() % ceil_div(op.rows, TILE_ROWS) * TILE_ROWS; }
uint tile_first_column() { return group_index() / ceil_div(op.rows, TILE_ROWS) * TILE_COLUMNS; }
