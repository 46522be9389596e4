// Declarations that the three flash attention kernels share. A workgroup takes TILE_QUERIES queries of one head of one
// sequence, and walks the keys TILE_KEYS at a time with an online softmax.

#include "common.glsl"
#include "tensor.glsl"

layout(constant_id = 20) const uint HEAD_SIZE = 64;
layout(constant_id = 21) const uint TILE_QUERIES = 64;
layout(constant_id = 22) const uint TILE_KEYS = 32;
layout(constant_id = 23) const uint MMA_M = 16;
layout(constant_id = 24) const uint MMA_N = 16;
layout(constant_id = 25) const uint MMA_K = 16;

layout(push_constant) uniform Parameters {
  STANDARD_PARAMETERS(4);
  uint queries;
  uint keys;
  uint heads;
  // Query i attends to keys 0 to i + lookahead. Without a causal mask, the host passes the number of keys.
  uint lookahead;
  float scale;
} op;

INPUT(0, q)
PREFETCHED_INPUT(1, k)
PREFETCHED_INPUT(2, v)
OUTPUT(3, result)

struct Tile {
  uint first_query;
  // The head starts at this column of q, k, v and the result.
  uint first_column;
  uint sequence;
  // No query of the tile attends to this key or to a later one.
  uint key_end;
};

Tile own_tile() {
  const uint tiles = ceil_div(op.queries, TILE_QUERIES);
  const uint first_query = group_index() % tiles * TILE_QUERIES;
  const uint head = group_index() / tiles;
  return Tile(first_query, head % op.heads * HEAD_SIZE, head / op.heads,
              min(op.keys, first_query + TILE_QUERIES + op.lookahead));
}

// These return the tensor row of a query of the tile, or of a key. An index past the end of the sequence is clamped to
// the last row, so that loads need no bounds check.
uint query_row(Tile tile, uint query) {
  return tile.sequence * op.queries + min(tile.first_query + query, op.queries - 1);
}
uint key_row(Tile tile, uint key) { return tile.sequence * op.keys + min(key, op.keys - 1); }

uint last_key_of(Tile tile, uint query) { return min(op.keys - 1, tile.first_query + query + op.lookahead); }
uint width() { return op.heads * HEAD_SIZE; }

void store_result(Tile tile, uint query, uint column, vec4 quad) {
  if (tile.first_query + query < op.queries) {
    result_store4(query_row(tile, query), tile.first_column + column, width(), quad);
  }
}
