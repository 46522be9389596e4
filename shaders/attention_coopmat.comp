// Attention on matrix units, for f16 tensors and a positive scale. Each subgroup has one matrix of queries.
//
// Which thread holds which element of a matrix is unknown, so a row's maximum takes a trip through shared memory. That
// trip is rare here: scores are measured from a reference for each row, which is raised to the maximum only when a
// weight threatens to outgrow f16. Row totals come from a product with ones. Bound by instruction issue.
#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_vote : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#include "attention.glsl"
#include "coopmat.glsl"

const float MAX_WEIGHT_BITS = 12.0;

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

uint own_first_query() { return gl_SubgroupID * MATRIX_ROWS; }
uint own_start() { return own_first_query() * OWN_PITCH; }

void share_queries(Tile tile) {
  for (uint i = gl_SubgroupInvocationID; i < MATRIX_ROWS * OCTETS; i += SUBGROUP) {
    const uint row = query_row(tile, own_first_query() + i / OCTETS);
    own_tiles[own_start() + i / OCTETS * OWN_PITCH + i % OCTETS] =
        q_16_bytes[q_index(row, tile.first_column) / 8 + i % OCTETS];
  }
  sync_subgroup();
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

MatrixB keys_at(uint across, uint deep) {
  MatrixB keys;
  coopMatLoad(keys, key_tile, across * MATRIX_COLUMNS * PITCH + deep * MATRIX_DEPTH / 8, PITCH, BY_COLUMNS);
  return keys;
}

MatrixB values_at(uint across, uint deep) {
  MatrixB values;
  coopMatLoad(values, value_tile, deep * MATRIX_DEPTH * PITCH + across * MATRIX_COLUMNS / 8, PITCH, BY_ROWS);
  return values;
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

// For each of the scores from `first_key` on, how many keys past it its query sees.
Sums keys_left_from(Tile tile, uint first_key) {
  for (uint quad = gl_SubgroupInvocationID; quad < MATRIX_ROWS * MATRIX_QUADS; quad += SUBGROUP) {
    const int left =
        int(last_key_of(tile, own_first_query() + quad / MATRIX_QUADS) - first_key - quad % MATRIX_QUADS * 4);
    own_tiles[own_start() + quad] = floatBitsToUint(vec4(left - ivec4(0, 1, 2, 3)));
  }
  return take_matrix();
}

Sums hide_unseen(Sums scores, Sums keys_left, float least) {
  [[unroll]] for (int e = 0; e < scores.length(); ++e) scores[e] = keys_left[e] < least ? MINUS_INFINITY : scores[e];
  return scores;
}

Sums larger(Sums a, Sums b) {
  [[unroll]] for (int e = 0; e < a.length(); ++e) a[e] = max(a[e], b[e]);
  return a;
}

Sums powers_of_two(Sums exponents) {
  [[unroll]] for (int e = 0; e < exponents.length(); ++e) exponents[e] = exp2(exponents[e]);
  return exponents;
}

bool any_above(Sums matrix, float limit) {
  float peak = LOWEST;
  [[unroll]] for (int e = 0; e < matrix.length(); ++e) peak = max(peak, matrix[e]);
  return subgroupAny(peak > limit);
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

void store_matrix(Tile tile, uint first_column, Sums matrix) {
  put_matrix(matrix);
  for (uint quad = gl_SubgroupInvocationID; quad < MATRIX_ROWS * MATRIX_QUADS; quad += SUBGROUP) {
    store_result(tile, own_first_query() + quad / MATRIX_QUADS, first_column + quad % MATRIX_QUADS * 4,
                 uintBitsToFloat(own_tiles[own_start() + quad]));
  }
}

void main() {
  const Tile tile = own_tile();
  const float scale = op.scale * LOG2_E;
  fetch_keys(tile, 0);
  share_queries(tile);
  MatrixA queries[HEAD_SIZE / MATRIX_DEPTH];
  [[unroll]] for (uint d = 0; d < HEAD_SIZE / MATRIX_DEPTH; ++d) {
    coopMatLoad(queries[d], own_tiles, own_start() + d * MATRIX_DEPTH / 8, OWN_PITCH, BY_ROWS);
  }
  Sums sums[HEAD_ACROSS];
  [[unroll]] for (uint j = 0; j < HEAD_ACROSS; ++j) sums[j] = Sums(0.0);
  Sums minus_references = Sums(0.0), totals = Sums(0.0);  // the same in every column

  [[dont_unroll]] for (uint first_key = 0; first_key < tile.key_end; first_key += TILE_KEYS) {
    share_keys();
    fetch_keys(tile, first_key + TILE_KEYS);
    barrier();
    Sums scores[KEYS_ACROSS];
    [[unroll]] for (uint j = 0; j < KEYS_ACROSS; ++j) {
      scores[j] = minus_references;
      [[unroll]] for (uint d = 0; d < HEAD_SIZE / MATRIX_DEPTH; ++d) {
        scores[j] = coopMatMulAdd(queries[d], keys_at(j, d), scores[j]);
      }
    }
    if (first_key + TILE_KEYS - 1 > last_key_of(tile, 0)) {
      const Sums keys_left = keys_left_from(tile, first_key);
      [[unroll]] for (uint j = 0; j < KEYS_ACROSS; ++j) {
        scores[j] = hide_unseen(scores[j], keys_left, j * MATRIX_COLUMNS);
      }
    }

    Sums peaks = scores[0];
    [[unroll]] for (uint j = 1; j < KEYS_ACROSS; ++j) peaks = larger(peaks, scores[j]);
    if (first_key == 0 || any_above(peaks, MAX_WEIGHT_BITS / scale)) {
      const Sums rises = row_maxima(peaks, first_key == 0 ? LOWEST : 0.0);
      const Sums decays = powers_of_two(larger(rises, Sums(0.0)) * -scale);
      minus_references -= rises;
      totals *= decays;
      [[unroll]] for (uint j = 0; j < KEYS_ACROSS; ++j) scores[j] -= rises;
      [[unroll]] for (uint j = 0; j < HEAD_ACROSS; ++j) sums[j] *= decays;
    }

    [[unroll]] for (uint j = 0; j < KEYS_ACROSS; ++j) {
      coopMatStore(HalfSums(powers_of_two(scores[j] * scale)), own_tiles, own_start() + j * MATRIX_COLUMNS / 8,
                   OWN_PITCH, BY_ROWS);
    }
    sync_subgroup();
    [[unroll]] for (uint d = 0; d < TILE_KEYS / MATRIX_DEPTH; ++d) {
      MatrixA weights;
      coopMatLoad(weights, own_tiles, own_start() + d * MATRIX_DEPTH / 8, OWN_PITCH, BY_ROWS);
      totals = coopMatMulAdd(weights, MatrixB(1.0), totals);
      [[unroll]] for (uint j = 0; j < HEAD_ACROSS; ++j) sums[j] = coopMatMulAdd(weights, values_at(j, d), sums[j]);
    }
    barrier();
  }
  // The matrices move up in turn, so that the loop need not be unrolled to keep them in registers.
  [[dont_unroll]] for (uint column = 0; column < HEAD_SIZE; column += MATRIX_COLUMNS) {
    store_matrix(tile, column, sums[0] / totals);
    [[unroll]] for (uint j = 1; j < HEAD_ACROSS; ++j) sums[j - 1] = sums[j];
  }
}
