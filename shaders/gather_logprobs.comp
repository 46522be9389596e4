// Gathers the log-probabilities of listed token ids: each is its logit minus the row's log-sum-exp, which an earlier
// dispatch computed. Each thread takes one id. The work is so small that the dispatch overhead bounds it.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
#include "tensor.glsl"

layout(push_constant) uniform Parameters {
  STANDARD_PARAMETERS(4);
  uint rows;
  uint columns;
  uint vocabulary;
} op;

INPUT(0, logits)
INPUT(1, log_sums)
TABLE(2, ids, readonly)
OUTPUT(3, result)

void main() {
  const uint index = group_index() * THREADS + thread_index();
  const uint row = index / op.columns, column = index % op.columns;
  if (row >= op.rows) return;
  const uint id = ids_int(row, column);
  result_store(row, column, id < op.vocabulary ? logits_load(row, id) - log_sums_load(row, 0) : MINUS_INFINITY);
}
