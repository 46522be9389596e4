// Flash attention with relative positions on cooperative matrices (tensor cores), for f16 tensors. One short clip must
// fill the GPU, so a tile is only 2 x 2 matrices, and its eight subgroups share every step. A step has two phases:
//  1. Four subgroups score the keys, and four score a tile of positions. A step needs two such tiles, and the second is
//     the next step's first.
//  2. Each thread takes four scores of one query, adds the positions' scores with that query's shift, and runs the
//     online softmax. Each subgroup then adds to its own part of P V.
// The kernel is bound by the bandwidth of shared memory.
#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#include "attention.glsl"
#include "coopmat.glsl"
#include "attention_coopmat.glsl"
#include "reduce.glsl"

// In the softmax, this many consecutive threads share a query.
const uint LANES = TILE_KEYS / 4;
const uint OWN_MMAS = (HEAD_MMAS + 3) / 4;
const uint TILE_SIZE = TILE_KEYS * PITCH;
const uint KEYS = 0, POSITIONS = TILE_SIZE, VALUES = 2 * TILE_SIZE;
const uint SCORE_PITCH = 3 * LANES + 2;
const uint PROBABILITY_PITCH = TILE_KEYS / 8 + 1;
const uint RESULT_PITCH = PADDED_HEAD / 4 + 2;

// These are the tiles of keys, positions and values. The queries pass through them first, and the result last.
shared uvec4 tiles[3 * TILE_SIZE];
// A row holds a query's scores of two tiles of positions, as a ring, and then its scores of the keys.
shared uvec4 scores[TILE_QUERIES * SCORE_PITCH];
shared uvec4 probabilities[TILE_QUERIES * PROBABILITY_PITCH];
// Each row repeats the factor for what its query has summed so far.
shared uvec4 rescales[TILE_QUERIES * MATRIX_QUADS];

// The thread's vec8s of the next tiles, on their way to shared memory.
uvec4 next_keys[FETCHES], next_positions[FETCHES], next_values[FETCHES];
MatrixA queries[PADDED_HEAD / MMA_K];
Accumulator accumulators[OWN_MMAS];
float row_max = LOWEST;
float own_sum = 0.0;

uint matrix_row() { return gl_SubgroupID % 2 * MMA_M; }
bool scores_positions() { return gl_SubgroupID >= 4; }
// Any subgroups, and any threads, that are left over repeat the work of others.
uint result_column(uint i) { return min(i * 4 + gl_SubgroupID / 2, HEAD_MMAS - 1) * MMA_N; }
uint own_query() { return thread_index() / LANES % TILE_QUERIES; }
uint own_lane() { return thread_index() % LANES; }

// Returns where one of the thread's vec8s lies in a tile: x counts vec8s, and y counts rows.
uvec2 place_in_tile(uint i) {
  const uint vec8 = i * THREADS + thread_index();
  return uvec2(vec8 % HEAD_VEC8S, vec8 / HEAD_VEC8S % TILE_KEYS);
}

uint index_in_tile(uint i) { return place_in_tile(i).y * PITCH + place_in_tile(i).x; }

uvec4 load_position_vec8(Tile tile, uint number, uvec2 at) {
  const uint row = min(position_row(tile, number * TILE_KEYS + at.y), 2 * op.keys - 2);
  return positions_16_bytes[positions_index(row, column_of(tile, at.x)) / 8];
}

// Fetches a step's keys and its second tile of positions, and the values of the step before.
void fetch_tiles(Tile tile, uint step) {
  [[unroll]] for (uint i = 0; i < FETCHES; ++i) {
    const uvec2 at = place_in_tile(i);
    const uint key = tile.key_begin + step * TILE_KEYS + at.y, column = column_of(tile, at.x);
    next_positions[i] = load_position_vec8(tile, step + 1, at);
    next_keys[i] = k_16_bytes[k_index(key_row(tile, key), column) / 8];
    if (step > 0) next_values[i] = v_16_bytes[v_index(key_row(tile, key - TILE_KEYS), column) / 8];
  }
}

void store_tiles_to_shared(bool with_values) {
  [[unroll]] for (uint i = 0; i < FETCHES; ++i) {
    tiles[KEYS + index_in_tile(i)] = next_keys[i];
    tiles[POSITIONS + index_in_tile(i)] = next_positions[i];
    if (with_values) tiles[VALUES + index_in_tile(i)] = next_values[i];
  }
}

// The queries go to the tile of keys, and with the position bias to the tile of values.
void stage_queries_and_first_positions(Tile tile) {
  [[unroll]] for (uint i = 0; i < FETCHES; ++i) {
    const uvec2 at = place_in_tile(i);
    const uint column = column_of(tile, at.x);
    const uvec4 plain = q_16_bytes[q_index(query_row(tile, at.y), column) / 8];
    const vec4 low = unpack_quad(F16, plain.xy) + position_bias_load4(0, column, width());
    const vec4 high = unpack_quad(F16, plain.zw) + position_bias_load4(0, column + 4, width());
    const bvec4 is_real = bvec4(at.x < HEAD_SIZE / 8);
    tiles[POSITIONS + index_in_tile(i)] = load_position_vec8(tile, 0, at);
    tiles[KEYS + index_in_tile(i)] = mix(uvec4(0), plain, is_real);
    tiles[VALUES + index_in_tile(i)] = mix(uvec4(0), uvec4(pack_quad(F16, low), pack_quad(F16, high)), is_real);
  }
}

void load_query_matrices() {
  const uint start = (scores_positions() ? VALUES : KEYS) + matrix_row() * PITCH;
  [[unroll]] for (uint d = 0; d < PADDED_HEAD / MMA_K; ++d) {
    coopMatLoad(queries[d], tiles, start + d * MMA_K / 8, PITCH, ROW_MAJOR);
  }
}

// `number` is that of the tile of positions in shared memory.
void score_tiles(uint number) {
  const uint column = gl_SubgroupID / 2 % 2 * MMA_N;
  const uint start = (scores_positions() ? POSITIONS : KEYS) + column * PITCH;
  Accumulator sums = Accumulator(0.0);
  [[unroll]] for (uint d = 0; d < PADDED_HEAD / MMA_K; ++d) {
    MatrixB rows;
    coopMatLoad(rows, tiles, start + d * MMA_K / 8, PITCH, COLUMN_MAJOR);
    sums = coopMatMulAdd(queries[d], rows, sums);
  }
  const uint third = scores_positions() ? number % 2 : 2;
  coopMatStore(sums, scores, matrix_row() * SCORE_PITCH + third * LANES + column / 4, SCORE_PITCH, ROW_MAJOR);
}

vec4 own_scores(Tile tile, uint step) {
  const uint row = own_query() * SCORE_PITCH, offset = step * TILE_KEYS + own_lane() * 4;
  vec4 quad = uintBitsToFloat(scores[row + 2 * LANES + own_lane()]);
  [[unroll]] for (uint i = 0; i < 4; ++i) {
    const uint column = (offset + i + TILE_QUERIES - 1 - own_query()) % (2 * TILE_KEYS);
    quad[i] += uintBitsToFloat(scores[row + column / 4][column % 4]);
  }
  const uint first_key = tile.key_begin + offset;
  quad = quad * op.scale + bias_load4(bias_row(tile, own_query()), first_key, op.keys);
  const uint begin = key_begin_of(tile, own_query()), end = max(key_end_of(tile, own_query()), begin);
  return inside_or(quad, first_key - begin, end - begin, MINUS_INFINITY);
}

void update_softmax(vec4 quad) {
  const float raised = max(row_max, reduce_in_subgroup(max_of(quad), 1, LANES, true));
  const float rescale = exp2((row_max - raised) * LOG2_E);
  quad = exp2((quad - raised) * LOG2_E);
  row_max = raised;
  own_sum = own_sum * rescale + sum_of(quad);
  const uint vec8 = own_query() * PROBABILITY_PITCH + own_lane() / 2;
  probabilities[vec8][own_lane() % 2 * 2] = pack_pair(F16, quad.xy);
  probabilities[vec8][own_lane() % 2 * 2 + 1] = pack_pair(F16, quad.zw);
  if (own_lane() < MATRIX_QUADS) rescales[own_query() * MATRIX_QUADS + own_lane()] = uvec4(floatBitsToUint(rescale));
}

void accumulate_values() {
  Accumulator rescale;
  coopMatLoad(rescale, rescales, matrix_row() * MATRIX_QUADS, MATRIX_QUADS, ROW_MAJOR);
  [[unroll]] for (uint i = 0; i < OWN_MMAS; ++i) accumulators[i] *= rescale;
  [[unroll]] for (uint d = 0; d < TILE_KEYS / MMA_K; ++d) {
    MatrixA weights;
    coopMatLoad(weights, probabilities, matrix_row() * PROBABILITY_PITCH + d * MMA_K / 8, PROBABILITY_PITCH, ROW_MAJOR);
    [[unroll]] for (uint i = 0; i < OWN_MMAS; ++i) {
      MatrixB values;
      coopMatLoad(values, tiles, VALUES + d * MMA_K * PITCH + result_column(i) / 8, PITCH, ROW_MAJOR);
      accumulators[i] = coopMatMulAdd(weights, values, accumulators[i]);
    }
  }
}

void store_results(Tile tile) {
  barrier();
  [[unroll]] for (uint i = 0; i < OWN_MMAS; ++i) {
    coopMatStore(accumulators[i], tiles, matrix_row() * RESULT_PITCH + result_column(i) / 4, RESULT_PITCH, ROW_MAJOR);
  }
  const float sum = reduce_in_subgroup(own_sum, 1, LANES, false);
  barrier();
  if (thread_index() >= TILE_QUERIES * LANES) return;
  for (uint quad = own_lane(); quad < HEAD_SIZE / 4; quad += LANES) {
    const vec4 total = uintBitsToFloat(tiles[own_query() * RESULT_PITCH + quad]);
    store_result(tile, own_query(), quad * 4, sum == 0.0 ? vec4(0) : total / sum);
  }
}

void main() {
  const Tile tile = own_tile();
  fetch_tiles(tile, 0);
  stage_queries_and_first_positions(tile);
  barrier();
  load_query_matrices();
  score_tiles(0);
  barrier();
  store_tiles_to_shared(false);
  fetch_tiles(tile, 1);
  barrier();
  score_tiles(1);

  [[unroll]] for (uint i = 0; i < OWN_MMAS; ++i) accumulators[i] = Accumulator(0.0);
  [[dont_unroll]] for (uint step = 0; tile.key_begin + step * TILE_KEYS < tile.key_end; ++step) {
    barrier();
    const vec4 quad = own_scores(tile, step);
    store_tiles_to_shared(true);
    fetch_tiles(tile, step + 2);
    update_softmax(quad);
    barrier();
    accumulate_values();
    score_tiles(step + 2);
  }
  store_results(tile);
}
