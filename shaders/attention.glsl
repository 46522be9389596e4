// What the variants of attention share. A workgroup takes TILE_QUERIES queries of one head of one sequence through
// the keys, TILE_KEYS at a time, with a running softmax.

#include "common.glsl"
#include "tensor.glsl"

layout(constant_id = 20) const uint HEAD_SIZE = 64;
layout(constant_id = 21) const uint TILE_QUERIES = 64;
layout(constant_id = 22) const uint TILE_KEYS = 32;
layout(constant_id = 23) const uint MATRIX_ROWS = 16;
layout(constant_id = 24) const uint MATRIX_COLUMNS = 16;
layout(constant_id = 25) const uint MATRIX_DEPTH = 16;

layout(push_constant) uniform Parameters {
  STANDARD_PARAMETERS(4);
  uint queries;
  uint keys;
  uint heads;
  uint lookahead;  // query i sees the keys up to i + lookahead
  float scale;
} op;

INPUT(0, q)
PREFETCHED_INPUT(1, k)
PREFETCHED_INPUT(2, v)
OUTPUT(3, result)

struct Tile {
  uint first_query;
  uint first_column;  // of the head
  uint sequence;
  uint key_end;  // past the last key that any of its queries sees
};

Tile own_tile() {
  const uint tiles = ceil_div(op.queries, TILE_QUERIES);
  const uint first_query = group_index() % tiles * TILE_QUERIES;
  const uint head = group_index() / tiles;
  return Tile(first_query, head % op.heads * HEAD_SIZE, head / op.heads,
              min(op.keys, first_query + TILE_QUERIES + op.lookahead));
}

// Rows past the end repeat the last.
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
