// Declarations that the flash attention kernels share. A workgroup takes a tile of TILE_QUERIES queries of one head of
// one sequence, and walks the keys that they can see, TILE_KEYS at a time, with an online softmax.

#include "common.glsl"
#include "tensor.glsl"
#include "sequences.glsl"

layout(constant_id = 20) const uint HEAD_SIZE = 64;
layout(constant_id = 21) const uint TILE_QUERIES = 64;
layout(constant_id = 22) const uint TILE_KEYS = 32;
layout(constant_id = 23) const uint MMA_M = 16;
layout(constant_id = 24) const uint MMA_N = 16;
layout(constant_id = 25) const uint MMA_K = 16;
// This is the chunk of the attention window, or 0 if there is no window.
layout(constant_id = 26) const uint WINDOW_CHUNK = 0;
// Only the plain kernel uses this and the next; see attention_positions.glsl.
layout(constant_id = 27) const bool SCORES_POSITIONS = false;
// If this is true, the bias is the result of SCORES_POSITIONS. It has TILE_QUERIES rows for each tile of the dispatch,
// and its column 0 is the tile's key_begin.
layout(constant_id = 28) const bool BIAS_BY_TILE = false;

layout(push_constant) uniform Parameters {
  STANDARD_PARAMETERS(9);
  uint queries;
  uint keys;
  uint heads;
  // Query i attends to keys 0 to i + lookahead. Without a causal mask, the host passes the number of keys.
  uint lookahead;
  uint chunks_before;
  uint chunks_after;
  uint first_tile;
  // With SCORES_POSITIONS, each tile has this many workgroups.
  uint position_workgroups;
  uint bias_columns;
  // Each head's bias starts this many rows after that of the head before.
  uint bias_head_rows;
  float scale;
} op;

INPUT(0, q)
PREFETCHED_INPUT(1, k)
PREFETCHED_INPUT(2, v)
OUTPUT(3, result)
TABLE(4, lengths, readonly)
TABLE(5, first_keys, readonly)
PREFETCHED_INPUT(6, bias)
INPUT(7, position_bias)
// Only attention_relative.comp reads this.
PREFETCHED_INPUT(8, positions)

const bool HAS_BIAS = bias_format != ABSENT;
const bool HIDES_EARLY_KEYS = WINDOW_CHUNK > 0 || first_keys_format != ABSENT;

struct Tile {
  // The tiles of a dispatch are numbered from 0.
  uint number;
  uint first_query;
  uint head;
  uint sequence;
  // The sequence's keys outside this range are padding.
  uint real_begin, real_end;
  // No query of the tile sees a key outside this range. It begins at a multiple of TILE_KEYS, so that neither padding
  // nor a query's place in its tile changes the order of a sum.
  uint key_begin, key_end;
};

uint width() { return op.heads * HEAD_SIZE; }
// Returns the column of q, k, v and the result at which the tile's head starts.
uint first_column_of(Tile tile) { return tile.head * HEAD_SIZE; }
uint position_of(Tile tile, uint query) { return tile.first_query + query + op.keys - op.queries; }

// A query of the tile sees the keys from key_begin_of up to, but excluding, key_end_of. Neither falls from one query to
// the next.
uint key_begin_of(Tile tile, uint query) {
  if (WINDOW_CHUNK == 0) return tile.real_begin;
  const uint chunk = position_of(tile, query) / WINDOW_CHUNK;
  return max(tile.real_begin, (chunk - min(chunk, op.chunks_before)) * WINDOW_CHUNK);
}

uint key_end_of(Tile tile, uint query) {
  const uint end = min(tile.real_end, tile.first_query + query + op.lookahead + 1);
  if (WINDOW_CHUNK == 0) return end;
  return min(end, (position_of(tile, query) / WINDOW_CHUNK + op.chunks_after + 1) * WINDOW_CHUNK);
}

// Returns true if every query of the tile sees all TILE_KEYS keys from `first_key` on, so that none needs masking.
bool sees_all(Tile tile, uint first_key) {
  return first_key + TILE_KEYS <= key_end_of(tile, 0) &&
         (!HIDES_EARLY_KEYS || first_key >= key_begin_of(tile, TILE_QUERIES - 1));
}

Tile own_tile() {
  Tile tile;
  tile.number = SCORES_POSITIONS ? group_index() / op.position_workgroups : group_index();
  const uint index = op.first_tile + tile.number, tiles = ceil_div(op.queries, TILE_QUERIES);
  tile.first_query = index % tiles * TILE_QUERIES;
  tile.head = index / tiles % op.heads;
  tile.sequence = index / tiles / op.heads;
  tile.real_begin = FRAME_COUNT(first_keys, tile.sequence, op.keys, 0);
  tile.real_end = length_of(tile.sequence, op.keys);
  tile.key_begin = key_begin_of(tile, 0) / TILE_KEYS * TILE_KEYS;
  tile.key_end = max(tile.key_begin, key_end_of(tile, TILE_QUERIES - 1));
  return tile;
}

// These return the tensor row of a query of the tile, or of a key. An index is clamped to the nearest real row, so that
// loads need no bounds check, and a probability of 0 never meets a NaN in the padding.
uint query_of(Tile tile, uint query) { return min(tile.first_query + query, op.queries - 1); }
uint query_row(Tile tile, uint query) { return tile.sequence * op.queries + query_of(tile, query); }
uint key_row(Tile tile, uint key) {
  if (SCORES_POSITIONS) return min(key, 2 * op.keys - 2);
  return tile.sequence * op.keys + min(max(key, tile.real_begin), max(tile.real_end, 1) - 1);
}

uint bias_row(Tile tile, uint query) {
  return BIAS_BY_TILE ? tile.number * TILE_QUERIES + query : tile.head * op.bias_head_rows + query_of(tile, query);
}

// The positions that a tile needs are counted from the one between its last query and its key_begin.
uint position_row(Tile tile, uint offset) {
  return op.keys - 1 - position_of(tile, TILE_QUERIES - 1) + tile.key_begin + offset;
}

void store_result(Tile tile, uint query, uint column, vec4 quad) {
  if (tile.first_query + query < op.queries && column < HEAD_SIZE) {
    result_store4(query_row(tile, query), first_column_of(tile) + column, width(), quad);
  }
}
