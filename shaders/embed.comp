// Adds a token's embedding to its position's embedding. Each thread writes eight consecutive elements. An embedding
// table that exceeds one binding is dispatched piece by piece, and each dispatch skips the rows whose token lies in
// another piece. The work is so small that the dispatch overhead bounds it.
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
  const uint row_vec8s = ceil_div(op.columns, 8);
  const uint row = index / row_vec8s, column = index % row_vec8s * 8;
  if (row >= op.rows) return;
  const uint token = tokens_int(row, 0) - op.first_token;
  const uint position = slot_mapping_int(row, 1);
  Vec8 sum = Vec8(vec4(0), vec4(0));
  if (slot_mapping_int(row, 0) >= 0) {
    if (token >= op.token_count) return;
    sum = to_f32(fetch_weights(token, column));
    sum.low += positions_load4(position, column, op.columns);
    sum.high += positions_load4(position, column + 4, op.columns);
  }
  result_store4(row, column, op.columns, sum.low);
  result_store4(row, column + 4, op.columns, sum.high);
}
