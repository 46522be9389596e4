// One head's scaled Q K^T over the KV cache, before the softmax, from which word timestamps are aligned. Each thread
// computes the score of one row and position. The op is too small to be worth tiling, and is bound by memory latency.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
#include "tensor.glsl"
#include "kv_cache.glsl"

layout(push_constant) uniform Parameters {
  STANDARD_PARAMETERS(4);
  uint rows;
  uint columns;
  uint head;
  uint heads;
  uint positions;
  float scale;
} op;

// The host binds only this head's columns of q.
INPUT(0, q)
INPUT(1, keys)
TABLE(2, slot_mapping, readonly)
OUTPUT(3, result)

void main() {
  const uint index = group_index() * THREADS + thread_index();
  const uint row = index / op.columns, position = index % op.columns;
  if (row >= op.rows) return;
  const int slot = slot_mapping_int(row, 0);
  float score = 0.0;
  if (slot >= 0 && position <= slot_mapping_int(row, 1)) {
    const uint start = ((slot * op.heads + op.head) * op.positions + position) * HEAD_SIZE;
    for (uint i = 0; i < HEAD_SIZE; i += 4) {
      score = accumulate_dot(score, q_load4(row, i, HEAD_SIZE), keys_load4(0, start + i, start + HEAD_SIZE));
    }
  }
  result_store(row, position, score * op.scale);
}
