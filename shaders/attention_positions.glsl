// The dispatch with SCORES_POSITIONS, which scores relative positions for the plain attention kernel. It has the
// positions bound as k, and its workgroups take turns to score one tile against TILE_KEYS of them. A query meets each
// position at another key than its neighbour does, so the scores are stored skewed, and attention reads them as a bias.

vec4 load_query_quad(Tile tile, uint query, uint column) {
  const vec4 quad = q_load4(query_row(tile, query), first_column_of(tile) + column, width());
  return position_bias_format == ABSENT ? quad : quad + position_bias_load4(0, first_column_of(tile) + column, width());
}

uint bias_column(Tile tile, uint key) { return BIAS_BY_TILE ? key - tile.key_begin : key; }

// The workgroup scores TILE_KEYS positions from this offset on, and again after each position_stride().
uint own_position_offset() { return group_index() % op.position_workgroups * TILE_KEYS; }
uint position_stride() { return op.position_workgroups * TILE_KEYS; }
bool needs_positions(Tile tile, uint offset) { return offset < tile.key_end - tile.key_begin + TILE_QUERIES - 1; }

// The op's own bias is added here, so that attention has only one to read.
void store_position_score(Tile tile, uint query, uint offset, float score) {
  const uint column = offset + query - (TILE_QUERIES - 1);
  if (column >= tile.key_end - tile.key_begin) return;
  if (HAS_BIAS) score += bias_load(bias_row(tile, query), tile.key_begin + column);
  result_store(tile.number * TILE_QUERIES + query, column, score);
}
