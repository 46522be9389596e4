// Transposes matrices through square tiles in shared memory, so that both the loads and the stores run along rows. The
// kernel is bound by memory bandwidth.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
#include "tensor.glsl"

layout(constant_id = 20) const uint TILE = 32;

layout(push_constant) uniform Parameters {
  STANDARD_PARAMETERS(2);
  // Each matrix of x has this shape.
  uint rows;
  uint columns;
} op;

INPUT(0, x)
OUTPUT(1, result)

const uint ROW_QUADS = TILE / 4;
const uint OWN_QUADS = TILE * ROW_QUADS / THREADS;

// The pitch is odd so that a column lies in different shared memory banks.
shared float tile[TILE][TILE + 1];

uint own_row(uint quad) { return (quad * THREADS + thread_index()) / ROW_QUADS; }

void main() {
  const uint across = ceil_div(op.columns, TILE), down = ceil_div(op.rows, TILE);
  const uint first_column = group_index() % across * TILE, first_row = group_index() / across % down * TILE;
  const uint matrix = group_index() / across / down;
  const uint column = thread_index() % ROW_QUADS * 4;
  [[unroll]] for (uint i = 0; i < OWN_QUADS; ++i) {
    const uint row = matrix * op.rows + min(first_row + own_row(i), op.rows - 1);
    const vec4 quad = x_load4(row, first_column + column, op.columns);
    [[unroll]] for (uint j = 0; j < 4; ++j) tile[own_row(i)][column + j] = quad[j];
  }
  barrier();
  [[unroll]] for (uint i = 0; i < OWN_QUADS; ++i) {
    vec4 quad;
    [[unroll]] for (uint j = 0; j < 4; ++j) quad[j] = tile[column + j][own_row(i)];
    const uint row = first_column + own_row(i);
    if (row < op.columns) result_store4(matrix * op.columns + row, first_row + column, op.rows, quad);
  }
}
