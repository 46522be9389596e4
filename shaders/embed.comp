// A token's row of the table plus its position's row: a thread for each octet. The table may be one piece of a larger
// one, and rows whose token is in another piece are left alone. Bound by the dispatch.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
#include "tensor.glsl"

layout(push_constant) uniform Parameters {
  STANDARD_PARAMETERS(6);
  uint rows;
  uint columns;
  uint first_token;
  uint token_count;
} op;

TABLE(0, tokens, readonly)
TABLE(1, slot_mapping, readonly)
INPUT(2, weights)
TABLE(3, scales, readonly)
INPUT(4, positions)
OUTPUT(5, result)

#include "weights.glsl"

void main() {
  const uint index = group_index() * THREADS + thread_index();
  const uint octets = ceil_div(op.columns, 8);
  const uint row = index / octets, column = index % octets * 8;
  if (row >= op.rows) return;
  const uint token = tokens_int(row, 0) - op.first_token;
  const uint position = slot_mapping_int(row, 1);
  Octet sum = Octet(vec4(0), vec4(0));
  if (slot_mapping_int(row, 0) >= 0) {
    if (token >= op.token_count) return;
    sum = widen(fetch_weights(token, column));
    sum.low += positions_load4(position, column, op.columns);
    sum.high += positions_load4(position, column + 4, op.columns);
  }
  result_store4(row, column, op.columns, sum.low);
  result_store4(row, column + 4, op.columns, sum.high);
}
