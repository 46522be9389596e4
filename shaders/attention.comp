// Attention in f32, for any device. Eight threads share a few queries: each scores an eighth of the tile's keys, and
// then sums an eighth of the head. Keys and values take turns in one tile of shared memory. Bound by f32 arithmetic.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "attention.glsl"
#include "reduce.glsl"

const uint LANES = 8;
const uint TEAMS = THREADS / LANES;
const uint OWN_QUERIES = TILE_QUERIES / TEAMS;
const uint OWN_KEYS = TILE_KEYS / LANES;
const uint HEAD_QUADS = HEAD_SIZE / 4;
const uint OWN_QUADS = HEAD_QUADS / LANES;
const uint FETCHES = (TILE_KEYS * HEAD_QUADS + THREADS - 1) / THREADS;

// The odd pitches put neighbouring rows in different banks.
shared vec4 query_tile[TILE_QUERIES][HEAD_QUADS + 1];
shared vec4 key_tile[TILE_KEYS][HEAD_QUADS + 1];
shared float weight_tile[TILE_KEYS][TILE_QUERIES + 4];

vec4 fetched[FETCHES];
float scores[OWN_QUERIES][OWN_KEYS];
float peaks[OWN_QUERIES], totals[OWN_QUERIES];
vec4 sums[OWN_QUERIES][OWN_QUADS];

uint own_lane() { return thread_index() % LANES; }
uint own_query(uint i) { return thread_index() / LANES * OWN_QUERIES + i; }

void fetch_keys(Tile tile, uint first_key, bool values) {
  [[unroll]] for (uint i = 0; i < FETCHES; ++i) {
    const uint quad = i * THREADS + thread_index();
    const uint row = key_row(tile, first_key + quad / HEAD_QUADS), column = tile.first_column + quad % HEAD_QUADS * 4;
    fetched[i] = values ? v_load4(row, column, width()) : k_load4(row, column, width());
  }
}

void share_keys() {
  barrier();
  [[unroll]] for (uint i = 0; i < FETCHES; ++i) {
    const uint quad = i * THREADS + thread_index();
    if (quad < TILE_KEYS * HEAD_QUADS) key_tile[quad / HEAD_QUADS][quad % HEAD_QUADS] = fetched[i];
  }
  barrier();
}

void score_keys() {
  [[unroll]] for (uint i = 0; i < OWN_QUERIES; ++i) {
    [[unroll]] for (uint j = 0; j < OWN_KEYS; ++j) scores[i][j] = 0.0;
  }
  for (uint quad = 0; quad < HEAD_QUADS; ++quad) {
    [[unroll]] for (uint j = 0; j < OWN_KEYS; ++j) {
      const vec4 key = key_tile[j * LANES + own_lane()][quad];
      [[unroll]] for (uint i = 0; i < OWN_QUERIES; ++i) {
        scores[i][j] = add_products(scores[i][j], query_tile[own_query(i)][quad], key);
      }
    }
  }
}

void weigh_keys(Tile tile, uint first_key) {
  [[unroll]] for (uint i = 0; i < OWN_QUERIES; ++i) {
    float peak = peaks[i];
    [[unroll]] for (uint j = 0; j < OWN_KEYS; ++j) {
      const bool seen = first_key + j * LANES + own_lane() <= last_key_of(tile, own_query(i));
      scores[i][j] = seen ? scores[i][j] * (op.scale * LOG2_E) : MINUS_INFINITY;
      peak = max(peak, scores[i][j]);
    }
    peak = max_over(peak, LANES);
    const float decay = exp2(peaks[i] - peak);
    peaks[i] = peak;
    totals[i] *= decay;
    [[unroll]] for (uint j = 0; j < OWN_QUADS; ++j) sums[i][j] *= decay;
    [[unroll]] for (uint j = 0; j < OWN_KEYS; ++j) {
      const float weight = exp2(scores[i][j] - peak);
      totals[i] += weight;
      weight_tile[j * LANES + own_lane()][own_query(i)] = weight;
    }
  }
}

void add_values() {
  for (uint key = 0; key < TILE_KEYS; ++key) {
    [[unroll]] for (uint j = 0; j < OWN_QUADS; ++j) {
      const vec4 value = key_tile[key][j * LANES + own_lane()];
      [[unroll]] for (uint i = 0; i < OWN_QUERIES; ++i) {
        sums[i][j] = fma(vec4(weight_tile[key][own_query(i)]), value, sums[i][j]);
      }
    }
  }
}

void main() {
  const Tile tile = own_tile();
  fetch_keys(tile, 0, false);
  [[unroll]] for (uint i = 0; i < OWN_QUERIES; ++i) {
    peaks[i] = LOWEST;
    totals[i] = 0.0;
    [[unroll]] for (uint j = 0; j < OWN_QUADS; ++j) {
      const uint quad = j * LANES + own_lane();
      query_tile[own_query(i)][quad] = q_load4(query_row(tile, own_query(i)), tile.first_column + quad * 4, width());
      sums[i][j] = vec4(0);
    }
  }
  for (uint first_key = 0; first_key < tile.key_end; first_key += TILE_KEYS) {
    share_keys();
    fetch_keys(tile, first_key, true);
    score_keys();
    weigh_keys(tile, first_key);
    share_keys();
    fetch_keys(tile, first_key + TILE_KEYS, false);
    add_values();
  }
  [[unroll]] for (uint i = 0; i < OWN_QUERIES; ++i) {
    const float total = sum_over(totals[i], LANES);
    [[unroll]] for (uint j = 0; j < OWN_QUADS; ++j) {
      store_result(tile, own_query(i), (j * LANES + own_lane()) * 4, sums[i][j] / total);
    }
  }
}
