// Attention on matrix units, for f16 tensors and a positive scale. Each subgroup has its own queries.
//
// Which thread holds which element of a matrix is unknown, so a row's maximum takes a trip through shared memory. That
// trip is rare here: scores are measured from a reference for each row, which is raised to the maximum only when a
// weight threatens to outgrow f16. Row totals come from a product with ones. Bound by shared memory's bandwidth.
#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_vote : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#include "attention.glsl"
#include "coopmat.glsl"

const float MAX_WEIGHT_BITS = 12.0;

const uint OWN_QUERIES = TILE_QUERIES / (THREADS / SUBGROUP);
const uint DOWN = OWN_QUERIES / MATRIX_ROWS;
const uint KEYS_ACROSS = TILE_KEYS / MATRIX_COLUMNS;
const uint HEAD_ACROSS = HEAD_SIZE / MATRIX_COLUMNS;
const uint OCTETS = HEAD_SIZE / 8;
const uint PITCH = OCTETS + 1;  // odd, so that a matrix's rows are in different banks
const uint FETCHES = (TILE_KEYS * OCTETS + THREADS - 1) / THREADS;
const uint MATRIX_QUADS = MATRIX_COLUMNS / 4;
// A subgroup's own part of shared memory holds its queries, then its weights, or now and then one matrix of sums.
const uint OWN_PITCH = (TILE_KEYS > HEAD_SIZE ? TILE_KEYS : HEAD_SIZE) / 8 + 1;

shared uvec4 key_tile[TILE_KEYS * PITCH];
shared uvec4 value_tile[TILE_KEYS * PITCH];
shared uvec4 own_tiles[TILE_QUERIES * OWN_PITCH];

uvec4 next_keys[FETCHES], next_values[FETCHES];
MatrixA queries[DOWN][HEAD_SIZE / MATRIX_DEPTH];
Sums scores[DOWN][KEYS_ACROSS];
Sums sums[DOWN][HEAD_ACROSS];
Sums minus_references[DOWN], totals[DOWN];  // the same in every column

uint own_first_query() { return gl_SubgroupID * OWN_QUERIES; }
uint own_start() { return own_first_query() * OWN_PITCH; }

void load_queries(Tile tile) {
  for (uint i = gl_SubgroupInvocationID; i < OWN_QUERIES * OCTETS; i += SUBGROUP) {
    const uint row = query_row(tile, own_first_query() + i / OCTETS);
    own_tiles[own_start() + i / OCTETS * OWN_PITCH + i % OCTETS] = q_16_bytes[q_index(row, tile.first_column) / 8 + i % OCTETS];
  }
  sync_subgroup();
  [[unroll]] for (uint i = 0; i < DOWN; ++i) {
    [[unroll]] for (uint d = 0; d < HEAD_SIZE / MATRIX_DEPTH; ++d) {
      coopMatLoad(queries[i][d], own_tiles, own_start() + i * MATRIX_ROWS * OWN_PITCH + d * MATRIX_DEPTH / 8, OWN_PITCH, BY_ROWS);
    }
  }
}

void fetch_keys(Tile tile, uint first_key) {
  [[unroll]] for (uint i = 0; i < FETCHES; ++i) {
    const uint octet = i * THREADS + thread_index();
    const uint row = key_row(tile, first_key + octet / OCTETS);
    next_keys[i] = k_16_bytes[k_index(row, tile.first_column) / 8 + octet % OCTETS];
    next_values[i] = v_16_bytes[v_index(row, tile.first_column) / 8 + octet % OCTETS];
  }
}

void share_keys() {
  [[unroll]] for (uint i = 0; i < FETCHES; ++i) {
    const uint octet = i * THREADS + thread_index();
    if (FETCHES * THREADS == TILE_KEYS * OCTETS || octet < TILE_KEYS * OCTETS) {
      key_tile[octet / OCTETS * PITCH + octet % OCTETS] = next_keys[i];
      value_tile[octet / OCTETS * PITCH + octet % OCTETS] = next_values[i];
    }
  }
}

void score_keys() {
  [[unroll]] for (uint d = 0; d < HEAD_SIZE / MATRIX_DEPTH; ++d) {
    [[unroll]] for (uint j = 0; j < KEYS_ACROSS; ++j) {
      MatrixB keys;
      coopMatLoad(keys, key_tile, j * MATRIX_COLUMNS * PITCH + d * MATRIX_DEPTH / 8, PITCH, BY_COLUMNS);
      [[unroll]] for (uint i = 0; i < DOWN; ++i) {
        if (d == 0) scores[i][j] = minus_references[i];
        scores[i][j] = coopMatMulAdd(queries[i][d], keys, scores[i][j]);
      }
    }
  }
}

void put_matrix(Sums matrix) {
  sync_subgroup();
  coopMatStore(matrix, own_tiles, own_start(), MATRIX_QUADS, BY_ROWS);
  sync_subgroup();
}

Sums take_matrix() {
  Sums matrix;
  sync_subgroup();
  coopMatLoad(matrix, own_tiles, own_start(), MATRIX_QUADS, BY_ROWS);
  sync_subgroup();
  return matrix;
}

void hide_unseen_keys(Tile tile, uint first_key, uint i) {
  for (uint quad = gl_SubgroupInvocationID; quad < MATRIX_ROWS * MATRIX_QUADS; quad += SUBGROUP) {
    const uint last_key = last_key_of(tile, own_first_query() + i * MATRIX_ROWS + quad / MATRIX_QUADS);
    const int keys_left = int(last_key - first_key - quad % MATRIX_QUADS * 4);
    own_tiles[own_start() + quad] = floatBitsToUint(vec4(keys_left - ivec4(0, 1, 2, 3)));
  }
  const Sums keys_left = take_matrix();
  [[unroll]] for (uint j = 0; j < KEYS_ACROSS; ++j) {
    [[unroll]] for (int e = 0; e < keys_left.length(); ++e) {
      if (keys_left[e] < float(j * MATRIX_COLUMNS)) scores[i][j][e] = MINUS_INFINITY;
    }
  }
}

// Each row's maximum, or `least` if that is more, in every column.
Sums row_maxima(Sums matrix, float least) {
  put_matrix(matrix);
  for (uint row = gl_SubgroupInvocationID; row < MATRIX_ROWS; row += SUBGROUP) {
    const uint start = own_start() + row * MATRIX_QUADS;
    float peak = least;
    [[unroll]] for (uint j = 0; j < MATRIX_QUADS; ++j) peak = max(peak, max_of(uintBitsToFloat(own_tiles[start + j])));
    [[unroll]] for (uint j = 0; j < MATRIX_QUADS; ++j) own_tiles[start + j] = uvec4(floatBitsToUint(peak));
  }
  return take_matrix();
}

void raise_references(uint i, bool first, float scale) {
  Sums peaks = scores[i][0];
  float peak = LOWEST;
  [[unroll]] for (int e = 0; e < peaks.length(); ++e) {
    [[unroll]] for (uint j = 1; j < KEYS_ACROSS; ++j) peaks[e] = max(peaks[e], scores[i][j][e]);
    peak = max(peak, peaks[e]);
  }
  if (!first && subgroupAll(peak * scale <= MAX_WEIGHT_BITS)) return;
  const Sums rises = row_maxima(peaks, first ? LOWEST : 0.0);
  minus_references[i] -= rises;
  [[unroll]] for (uint j = 0; j < KEYS_ACROSS; ++j) scores[i][j] -= rises;
  [[unroll]] for (int e = 0; e < rises.length(); ++e) {
    const float decay = exp2(min(-rises[e] * scale, 0.0));
    totals[i][e] *= decay;
    [[unroll]] for (uint j = 0; j < HEAD_ACROSS; ++j) sums[i][j][e] *= decay;
  }
}

void share_weights(float scale) {
  [[unroll]] for (uint i = 0; i < DOWN; ++i) {
    [[unroll]] for (uint j = 0; j < KEYS_ACROSS; ++j) {
      [[unroll]] for (int e = 0; e < scores[i][j].length(); ++e) scores[i][j][e] = exp2(scores[i][j][e] * scale);
      coopMatStore(HalfSums(scores[i][j]), own_tiles, own_start() + i * MATRIX_ROWS * OWN_PITCH + j * MATRIX_COLUMNS / 8, OWN_PITCH, BY_ROWS);
    }
  }
  sync_subgroup();
}

void add_values() {
  [[unroll]] for (uint key = 0; key < TILE_KEYS; key += MATRIX_DEPTH) {
    MatrixA weights[DOWN];
    [[unroll]] for (uint i = 0; i < DOWN; ++i) {
      coopMatLoad(weights[i], own_tiles, own_start() + i * MATRIX_ROWS * OWN_PITCH + key / 8, OWN_PITCH, BY_ROWS);
      totals[i] = coopMatMulAdd(weights[i], MatrixB(1.0), totals[i]);
    }
    [[unroll]] for (uint j = 0; j < HEAD_ACROSS; ++j) {
      MatrixB values;
      coopMatLoad(values, value_tile, key * PITCH + j * MATRIX_COLUMNS / 8, PITCH, BY_ROWS);
      [[unroll]] for (uint i = 0; i < DOWN; ++i) sums[i][j] = coopMatMulAdd(weights[i], values, sums[i][j]);
    }
  }
}

void store_results(Tile tile, uint i) {
  [[unroll]] for (uint j = 0; j < HEAD_ACROSS; ++j) {
    put_matrix(sums[i][j] / totals[i]);
    for (uint quad = gl_SubgroupInvocationID; quad < MATRIX_ROWS * MATRIX_QUADS; quad += SUBGROUP) {
      store_result(tile, own_first_query() + i * MATRIX_ROWS + quad / MATRIX_QUADS, j * MATRIX_COLUMNS + quad % MATRIX_QUADS * 4,
                   uintBitsToFloat(own_tiles[own_start() + quad]));
    }
  }
}

void main() {
  const Tile tile = own_tile();
  const float scale = op.scale * LOG2_E;
  fetch_keys(tile, 0);
  load_queries(tile);
  [[unroll]] for (uint i = 0; i < DOWN; ++i) {
    minus_references[i] = Sums(0.0);
    totals[i] = Sums(0.0);
    [[unroll]] for (uint j = 0; j < HEAD_ACROSS; ++j) sums[i][j] = Sums(0.0);
  }
  [[dont_unroll]] for (uint first_key = 0; first_key < tile.key_end; first_key += TILE_KEYS) {
    share_keys();
    fetch_keys(tile, first_key + TILE_KEYS);
    barrier();
    score_keys();
    [[unroll]] for (uint i = 0; i < DOWN; ++i) {
      if (first_key + TILE_KEYS - 1 > last_key_of(tile, 0)) hide_unseen_keys(tile, first_key, i);
      raise_references(i, first_key == 0, scale);
    }
    share_weights(scale);
    add_values();
    barrier();
  }
  [[unroll]] for (uint i = 0; i < DOWN; ++i) store_results(tile, i);
}
