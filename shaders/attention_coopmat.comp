// Flash attention on cooperative matrices (tensor cores), for f16 tensors and a positive scale. Each subgroup owns
// MMA_M queries, and the workgroup shares K and V tiles that are prefetched through registers. The kernel is bound by
// instruction issue.
//
// The layout of a cooperative matrix in registers is opaque, so finding a row's maximum needs a round trip through
// shared memory. The softmax therefore rescales lazily: it subtracts a reference score from each row, and raises the
// reference to the true maximum only when an unnormalised probability comes near the range of f16. Row sums come from
// multiplying the probabilities by a matrix of ones.
#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_shader_subgroup_vote : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#include "attention.glsl"
#include "coopmat.glsl"
#include "attention_coopmat.glsl"

// The reference is raised once an unnormalised probability would exceed 2^12. The largest f16 is just under 2^16.
const float MAX_LOG2_PROBABILITY = 12.0;

const uint KEY_MMAS = TILE_KEYS / MMA_N;
const uint OWN_QUADS = (MMA_M * MATRIX_QUADS + SUBGROUP - 1) / SUBGROUP;
// Each subgroup has a private part of `own_tiles`. It first holds the subgroup's queries and then each step's
// probabilities, and it also stages accumulator matrices whose elements must be addressed by row and column.
const uint OWN_PITCH = (TILE_KEYS > PADDED_HEAD ? TILE_KEYS : PADDED_HEAD) / 8 + 1;

shared uvec4 key_tile[TILE_KEYS * PITCH];
shared uvec4 value_tile[TILE_KEYS * PITCH];
shared uvec4 own_tiles[TILE_QUERIES * OWN_PITCH];

uvec4 next_keys[FETCHES], next_values[FETCHES];
vec4 bias_quads[KEY_MMAS][OWN_QUADS];
MatrixA queries[PADDED_HEAD / MMA_K];

uint own_first_query() { return gl_SubgroupID * MMA_M; }
uint own_start() { return own_first_query() * OWN_PITCH; }

// Returns one of the thread's vec8s of the subgroup's queries: x counts vec8s, and y counts queries. Any threads that
// are left over repeat the last.
uvec2 own_query_vec8(uint number) {
  uint i = number * SUBGROUP + gl_SubgroupInvocationID;
  if (MMA_M * HEAD_VEC8S % SUBGROUP != 0) i = min(i, MMA_M * HEAD_VEC8S - 1);
  return uvec2(i % HEAD_VEC8S, i / HEAD_VEC8S);
}

void load_queries(Tile tile) {
  const uint LOADS = (MMA_M * HEAD_VEC8S + SUBGROUP - 1) / SUBGROUP;
  uvec4 values[LOADS];
  [[unroll]] for (uint i = 0; i < LOADS; ++i) {
    const uvec2 at = own_query_vec8(i);
    values[i] = q_16_bytes[q_index(query_row(tile, own_first_query() + at.y), column_of(tile, at.x)) / 8];
  }
  [[unroll]] for (uint i = 0; i < LOADS; ++i) {
    const uvec2 at = own_query_vec8(i);
    own_tiles[own_start() + at.y * OWN_PITCH + at.x] = at.x < HEAD_SIZE / 8 ? values[i] : uvec4(0);
  }
  sync_subgroup();
  [[unroll]] for (uint d = 0; d < PADDED_HEAD / MMA_K; ++d) {
    coopMatLoad(queries[d], own_tiles, own_start() + d * MMA_K / 8, OWN_PITCH, ROW_MAJOR);
  }
  sync_subgroup();
}

void fetch_kv(Tile tile, uint first_key) {
  [[unroll]] for (uint i = 0; i < FETCHES; ++i) {
    const uint vec8 = i * THREADS + thread_index();
    const uint row = key_row(tile, first_key + vec8 / HEAD_VEC8S), column = column_of(tile, vec8 % HEAD_VEC8S);
    next_keys[i] = k_16_bytes[k_index(row, 0) / 8 + column / 8];
    next_values[i] = v_16_bytes[v_index(row, 0) / 8 + column / 8];
  }
}

void store_kv_to_shared() {
  [[unroll]] for (uint i = 0; i < FETCHES; ++i) {
    const uint vec8 = i * THREADS + thread_index();
    if (FETCHES * THREADS == TILE_KEYS * HEAD_VEC8S || vec8 < TILE_KEYS * HEAD_VEC8S) {
      key_tile[vec8 / HEAD_VEC8S * PITCH + vec8 % HEAD_VEC8S] = next_keys[i];
      value_tile[vec8 / HEAD_VEC8S * PITCH + vec8 % HEAD_VEC8S] = next_values[i];
    }
  }
}

Accumulator score_keys(uint mma_n) {
  Accumulator scores = Accumulator(0.0);
  [[unroll]] for (uint d = 0; d < PADDED_HEAD / MMA_K; ++d) {
    MatrixB keys;
    coopMatLoad(keys, key_tile, mma_n * MMA_N * PITCH + d * MMA_K / 8, PITCH, COLUMN_MAJOR);
    scores = coopMatMulAdd(queries[d], keys, scores);
  }
  return scores;
}

MatrixB values_at(uint mma_n, uint mma_k) {
  MatrixB values;
  coopMatLoad(values, value_tile, mma_k * MMA_K * PITCH + mma_n * MMA_N / 8, PITCH, ROW_MAJOR);
  return values;
}

void stage_matrix(Accumulator matrix) {
  sync_subgroup();
  coopMatStore(matrix, own_tiles, own_start(), MATRIX_QUADS, ROW_MAJOR);
  sync_subgroup();
}

Accumulator load_staged_matrix() {
  Accumulator matrix;
  sync_subgroup();
  coopMatLoad(matrix, own_tiles, own_start(), MATRIX_QUADS, ROW_MAJOR);
  sync_subgroup();
  return matrix;
}

// Returns one of the thread's quads of a staged matrix. Any threads that are left over repeat the last.
uint own_quad(uint i) { return min(i * SUBGROUP + gl_SubgroupInvocationID, MMA_M * MATRIX_QUADS - 1); }

void fetch_bias(Tile tile, uint first_key) {
  [[unroll]] for (uint n = 0; n < KEY_MMAS * OWN_QUADS; ++n) {
    const uint j = n / OWN_QUADS, quad = own_quad(n % OWN_QUADS);
    const uint column = first_key + j * MMA_N + quad % MATRIX_QUADS * 4;
    bias_quads[j][n % OWN_QUADS] =
        bias_load4(bias_row(tile, own_first_query() + quad / MATRIX_QUADS), column, op.bias_columns);
  }
}

Accumulator fetched_bias(uint mma_n) {
  [[unroll]] for (uint i = 0; i < OWN_QUADS; ++i) {
    own_tiles[own_start() + own_quad(i)] = floatBitsToUint(bias_quads[mma_n][i]);
  }
  return load_staged_matrix();
}

// Builds a matrix for masking. Element (i, j) is how far the begin or the end of query i's keys lies after key
// `first_key + j`.
Accumulator distances_to_bound(Tile tile, uint first_key, bool to_end) {
  for (uint quad = gl_SubgroupInvocationID; quad < MMA_M * MATRIX_QUADS; quad += SUBGROUP) {
    const uint query = own_first_query() + quad / MATRIX_QUADS;
    const uint bound = to_end ? key_end_of(tile, query) : key_begin_of(tile, query);
    const int distance = int(bound - first_key - quad % MATRIX_QUADS * 4);
    own_tiles[own_start() + quad] = floatBitsToUint(vec4(distance - ivec4(0, 1, 2, 3)));
  }
  return load_staged_matrix();
}

// The scores are those of the keys that lie `offset` after the keys of `distances`.
Accumulator apply_mask(Accumulator scores, Accumulator distances, float offset, bool to_end) {
  [[unroll]] for (int e = 0; e < scores.length(); ++e) {
    scores[e] = (distances[e] > offset) == to_end ? scores[e] : MINUS_INFINITY;
  }
  return scores;
}

Accumulator elementwise_max(Accumulator a, Accumulator b) {
  [[unroll]] for (int e = 0; e < a.length(); ++e) a[e] = max(a[e], b[e]);
  return a;
}

// Without a bias, the scores are not yet scaled and the references are in units of log 2, so that an exponent takes one
// FMA. With a bias both are in natural units, in which the largest bias cannot overflow and cancels exactly.
float reference_of(float score) { return HAS_BIAS ? score : score * (op.scale * LOG2_E); }
float exponent_of(float score, float reference) {
  return HAS_BIAS ? (score - reference) * LOG2_E : fma(score, op.scale * LOG2_E, -reference);
}

Accumulator probabilities_of(Accumulator scores, Accumulator references) {
  [[unroll]] for (int e = 0; e < scores.length(); ++e) scores[e] = exp2(exponent_of(scores[e], references[e]));
  return scores;
}

// Each element is compared by itself, because a maximum could turn NaN from a query in the padding.
bool any_too_likely(Accumulator scores, Accumulator references) {
  bool found = false;
  [[unroll]] for (int e = 0; e < scores.length(); ++e) {
    found = mix(found, true, exponent_of(scores[e], references[e]) > MAX_LOG2_PROBABILITY);
  }
  return subgroupAny(found);
}

// Raises only the references that must rise, so that no query's rounding depends on another query. Returns the factors
// for what has been summed so far.
Accumulator raise_references(inout Accumulator references, Accumulator maxima) {
  Accumulator rescale;
  [[unroll]] for (int e = 0; e < maxima.length(); ++e) {
    const bool rises = exponent_of(maxima[e], references[e]) > MAX_LOG2_PROBABILITY;
    const float raised = rises ? reference_of(maxima[e]) : references[e];
    rescale[e] = exp2((references[e] - raised) * (HAS_BIAS ? LOG2_E : 1.0));
    references[e] = raised;
  }
  return rescale;
}

// Returns a matrix in which every element is the maximum of its row.
Accumulator row_maxima(Accumulator matrix) {
  stage_matrix(matrix);
  for (uint row = gl_SubgroupInvocationID; row < MMA_M; row += SUBGROUP) {
    const uint start = own_start() + row * MATRIX_QUADS;
    float maximum = MINUS_INFINITY;
    [[unroll]] for (uint j = 0; j < MATRIX_QUADS; ++j) {
      maximum = max(maximum, max_of(uintBitsToFloat(own_tiles[start + j])));
    }
    [[unroll]] for (uint j = 0; j < MATRIX_QUADS; ++j) own_tiles[start + j] = uvec4(floatBitsToUint(maximum));
  }
  return load_staged_matrix();
}

void store_matrix(Tile tile, uint first_column, Accumulator matrix, Accumulator row_sum) {
  [[unroll]] for (int e = 0; e < matrix.length(); ++e) matrix[e] = row_sum[e] == 0.0 ? 0.0 : matrix[e] / row_sum[e];
  stage_matrix(matrix);
  for (uint quad = gl_SubgroupInvocationID; quad < MMA_M * MATRIX_QUADS; quad += SUBGROUP) {
    store_result(tile, own_first_query() + quad / MATRIX_QUADS, first_column + quad % MATRIX_QUADS * 4,
                 uintBitsToFloat(own_tiles[own_start() + quad]));
  }
}

// These hold one value per query, repeated in every column.
Accumulator references, row_sum;
Accumulator scores[KEY_MMAS], accumulators[HEAD_MMAS];

void mask_scores(Tile tile, uint first_key, bool to_end) {
  const Accumulator distances = distances_to_bound(tile, first_key, to_end);
  [[unroll]] for (uint j = 0; j < KEY_MMAS; ++j) scores[j] = apply_mask(scores[j], distances, j * MMA_N, to_end);
}

// Runs one step of the online softmax, and leaves the unnormalised probabilities in shared memory.
void update_softmax() {
  Accumulator maxima = scores[0];
  [[unroll]] for (uint j = 1; j < KEY_MMAS; ++j) maxima = elementwise_max(maxima, scores[j]);
  if (any_too_likely(maxima, references)) {
    const Accumulator rescale = raise_references(references, row_maxima(maxima));
    row_sum *= rescale;
    [[unroll]] for (uint j = 0; j < HEAD_MMAS; ++j) accumulators[j] *= rescale;
  }
  [[unroll]] for (uint j = 0; j < KEY_MMAS; ++j) {
    coopMatStore(HalfAccumulator(probabilities_of(scores[j], references)), own_tiles, own_start() + j * MMA_N / 8,
                 OWN_PITCH, ROW_MAJOR);
  }
  sync_subgroup();
}

void accumulate_values() {
  [[unroll]] for (uint d = 0; d < TILE_KEYS / MMA_K; ++d) {
    MatrixA probabilities;
    coopMatLoad(probabilities, own_tiles, own_start() + d * MMA_K / 8, OWN_PITCH, ROW_MAJOR);
    row_sum = coopMatMulAdd(probabilities, MatrixB(1.0), row_sum);
    [[unroll]] for (uint j = 0; j < HEAD_MMAS; ++j) {
      accumulators[j] = coopMatMulAdd(probabilities, values_at(j, d), accumulators[j]);
    }
  }
}

void main() {
  const Tile tile = own_tile();
  fetch_kv(tile, tile.key_begin);
  if (HAS_BIAS) fetch_bias(tile, tile.key_begin);
  load_queries(tile);
  [[unroll]] for (uint j = 0; j < HEAD_MMAS; ++j) accumulators[j] = Accumulator(0.0);
  references = Accumulator(LOWEST);
  row_sum = Accumulator(0.0);
  [[dont_unroll]] for (uint first_key = tile.key_begin; first_key < tile.key_end; first_key += TILE_KEYS) {
    store_kv_to_shared();
    fetch_kv(tile, first_key + TILE_KEYS);
    barrier();
    [[unroll]] for (uint j = 0; j < KEY_MMAS; ++j) scores[j] = score_keys(j);
    if (HAS_BIAS) {
      [[unroll]] for (uint j = 0; j < KEY_MMAS; ++j) scores[j] = scores[j] * op.scale + fetched_bias(j);
      fetch_bias(tile, first_key + TILE_KEYS);
    }
    if (!sees_all(tile, first_key)) {
      mask_scores(tile, first_key, true);
      if (HIDES_EARLY_KEYS) mask_scores(tile, first_key, false);
    }
    update_softmax();
    accumulate_values();
    barrier();
  }
  // The loop always stores the first accumulator matrix and then shifts the others down. The indices are thus constant,
  // and the accumulators stay in registers although the loop is not unrolled.
  [[dont_unroll]] for (uint column = 0; column < HEAD_SIZE; column += MMA_N) {
    store_matrix(tile, column, accumulators[0], row_sum);
    [[unroll]] for (uint j = 1; j < HEAD_MMAS; ++j) accumulators[j - 1] = accumulators[j];
  }
}
