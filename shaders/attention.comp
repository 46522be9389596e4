// Flash attention in f32 FMAs, for any device. A team of eight threads owns a few queries. For Q K^T each thread scores
// an eighth of the tile's keys, and for P V it accumulates an eighth of the head's columns. The K and V tiles alternate
// in one shared memory buffer, and the next one is prefetched into registers. The kernel is bound by f32 arithmetic.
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

// The rows are padded so that consecutive ones start in different shared memory banks.
shared vec4 query_tile[TILE_QUERIES][HEAD_QUADS + 1];
shared vec4 kv_tile[TILE_KEYS][HEAD_QUADS + 1];
shared float probability_tile[TILE_KEYS][TILE_QUERIES + 4];

vec4 fetched[FETCHES];
float scores[OWN_QUERIES][OWN_KEYS];
float row_max[OWN_QUERIES], row_sum[OWN_QUERIES];
vec4 accumulators[OWN_QUERIES][OWN_QUADS];

uint own_lane() { return thread_index() % LANES; }
uint own_query(uint i) { return thread_index() / LANES * OWN_QUERIES + i; }

void fetch_kv(Tile tile, uint first_key, bool values) {
  [[unroll]] for (uint i = 0; i < FETCHES; ++i) {
    const uint quad = i * THREADS + thread_index();
    const uint row = key_row(tile, first_key + quad / HEAD_QUADS), column = tile.first_column + quad % HEAD_QUADS * 4;
    fetched[i] = values ? v_load4(row, column, width()) : k_load4(row, column, width());
  }
}

void store_kv_to_shared() {
  barrier();
  [[unroll]] for (uint i = 0; i < FETCHES; ++i) {
    const uint quad = i * THREADS + thread_index();
    if (quad < TILE_KEYS * HEAD_QUADS) kv_tile[quad / HEAD_QUADS][quad % HEAD_QUADS] = fetched[i];
  }
  barrier();
}

void score_keys() {
  [[unroll]] for (uint i = 0; i < OWN_QUERIES; ++i) {
    [[unroll]] for (uint j = 0; j < OWN_KEYS; ++j) scores[i][j] = 0.0;
  }
  for (uint quad = 0; quad < HEAD_QUADS; ++quad) {
    [[unroll]] for (uint j = 0; j < OWN_KEYS; ++j) {
      const vec4 key = kv_tile[j * LANES + own_lane()][quad];
      [[unroll]] for (uint i = 0; i < OWN_QUERIES; ++i) {
        scores[i][j] = accumulate_dot(scores[i][j], query_tile[own_query(i)][quad], key);
      }
    }
  }
}

// Runs one step of the online softmax: masks the scores, rescales the accumulators to the new row maximum, and writes
// the unnormalised probabilities to shared memory.
void update_softmax(Tile tile, uint first_key) {
  [[unroll]] for (uint i = 0; i < OWN_QUERIES; ++i) {
    float new_max = row_max[i];
    [[unroll]] for (uint j = 0; j < OWN_KEYS; ++j) {
      const bool visible = first_key + j * LANES + own_lane() <= last_key_of(tile, own_query(i));
      scores[i][j] = visible ? scores[i][j] * (op.scale * LOG2_E) : MINUS_INFINITY;
      new_max = max(new_max, scores[i][j]);
    }
    new_max = max_over(new_max, LANES);
    const float rescale = exp2(row_max[i] - new_max);
    row_max[i] = new_max;
    row_sum[i] *= rescale;
    [[unroll]] for (uint j = 0; j < OWN_QUADS; ++j) accumulators[i][j] *= rescale;
    [[unroll]] for (uint j = 0; j < OWN_KEYS; ++j) {
      const float probability = exp2(scores[i][j] - new_max);
      row_sum[i] += probability;
      probability_tile[j * LANES + own_lane()][own_query(i)] = probability;
    }
  }
}

void accumulate_values() {
  for (uint key = 0; key < TILE_KEYS; ++key) {
    [[unroll]] for (uint j = 0; j < OWN_QUADS; ++j) {
      const vec4 value = kv_tile[key][j * LANES + own_lane()];
      [[unroll]] for (uint i = 0; i < OWN_QUERIES; ++i) {
        accumulators[i][j] = fma(vec4(probability_tile[key][own_query(i)]), value, accumulators[i][j]);
      }
    }
  }
}

void main() {
  const Tile tile = own_tile();
  fetch_kv(tile, 0, false);
  [[unroll]] for (uint i = 0; i < OWN_QUERIES; ++i) {
    row_max[i] = LOWEST;
    row_sum[i] = 0.0;
    [[unroll]] for (uint j = 0; j < OWN_QUADS; ++j) {
      const uint quad = j * LANES + own_lane();
      query_tile[own_query(i)][quad] = q_load4(query_row(tile, own_query(i)), tile.first_column + quad * 4, width());
      accumulators[i][j] = vec4(0);
    }
  }
  for (uint first_key = 0; first_key < tile.key_end; first_key += TILE_KEYS) {
    store_kv_to_shared();
    fetch_kv(tile, first_key, true);
    score_keys();
    update_softmax(tile, first_key);
    store_kv_to_shared();
    fetch_kv(tile, first_key + TILE_KEYS, false);
    accumulate_values();
  }
  [[unroll]] for (uint i = 0; i < OWN_QUERIES; ++i) {
    const float sum = sum_over(row_sum[i], LANES);
    [[unroll]] for (uint j = 0; j < OWN_QUADS; ++j) {
      store_result(tile, own_query(i), (j * LANES + own_lane()) * 4, accumulators[i][j] / sum);
    }
  }
}
