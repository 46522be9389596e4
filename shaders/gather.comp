// Picks rows or columns by index. Each thread writes one quad (four consecutive elements). The kernel is bound by
// memory latency.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
#include "tensor.glsl"

layout(constant_id = 20) const bool PICKS_ROWS = true;

layout(push_constant) uniform Parameters {
  STANDARD_PARAMETERS(3);
  uint rows;
  uint columns;
  // x holds the `choices` rows or columns from index `first_choice` on. If it takes several bindings, the dispatch for
  // the first writes every row, and the others write only the rows that they hold.
  uint first_choice;
  uint choices;
} op;

INPUT(0, x)
TABLE(1, indices, readonly)
OUTPUT(2, result)

void main() {
  const uint index = group_index() * THREADS + thread_index(), row_quads = ceil_div(op.columns, 4);
  const uint row = index / row_quads, column = index % row_quads * 4;
  if (row >= op.rows) return;
  vec4 quad = vec4(0);
  if (PICKS_ROWS) {
    const uint choice = indices_int(row, 0) - op.first_choice;
    if (choice >= op.choices && op.first_choice > 0) return;
    if (choice < op.choices) quad = x_load4(choice, column, op.columns);
  } else {
    [[unroll]] for (uint i = 0; i < 4; ++i) {
      const uint choice = indices_int(row, min(column + i, op.columns - 1));
      if (choice < op.choices) quad[i] = x_load(row, choice);
    }
  }
  result_store4(row, column, op.columns, quad);
}
