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

// The reference is raised once an unnormalised probability would exceed 2^12. The largest f16 is just under 2^16.
const float MAX_LOG2_PROBABILITY = 12.0;

const uint KEY_MMAS = TILE_KEYS / MMA_N;
const uint HEAD_MMAS = HEAD_SIZE / MMA_N;
const uint HEAD_VEC8S = HEAD_SIZE / 8;
// The row pitch, in 16-byte units, is odd so that the rows of a matrix fall in different shared memory banks.
const uint PITCH = HEAD_VEC8S + 1;
const uint FETCHES = (TILE_KEYS * HEAD_VEC8S + THREADS - 1) / THREADS;
const uint MATRIX_QUADS = MMA_N / 4;
// Each subgroup has a private part of `own_tiles`. It first holds the subgroup's queries and then each step's
// probabilities, and it also stages accumulator matrices whose elements must be addressed by row and column.
const uint OWN_PITCH = (TILE_KEYS > HEAD_SIZE ? TILE_KEYS : HEAD_SIZE) / 8 + 1;

shared uvec4 key_tile[TILE_KEYS * PITCH];
shared uvec4 value_tile[TILE_KEYS * PITCH];
shared uvec4 own_tiles[TILE_QUERIES * OWN_PITCH];

uvec4 next_keys[FETCHES], next_values[FETCHES];

uint own_first_query() { return gl_SubgroupID * MMA_M; }
uint own_start() { return own_first_query() * OWN_PITCH; }

void store_queries_to_shared(Tile tile) {
  for (uint i = gl_SubgroupInvocationID; i < MMA_M * HEAD_VEC8S; i += SUBGROUP) {
    const uint row = query_row(tile, own_first_query() + i / HEAD_VEC8S);
    own_tiles[own_start() + i / HEAD_VEC8S * OWN_PITCH + i % HEAD_VEC8S] =
        q_16_bytes[q_index(row, tile.first_column) / 8 + i % HEAD_VEC8S];
  }
  sync_subgroup();
}

void fetch_kv(Tile tile, uint first_key) {
  [[unroll]] for (uint i = 0; i < FETCHES; ++i) {
    const uint vec8 = i * THREADS + thread_index();
    const uint row = key_row(tile, first_key + vec8 / HEAD_VEC8S);
    next_keys[i] = k_16_bytes[k_index(row, tile.first_column) / 8 + vec8 % HEAD_VEC8S];
    next_values[i] = v_16_bytes[v_index(row, tile.first_column) / 8 + vec8 % HEAD_VEC8S];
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

MatrixB keys_at(uint mma_n, uint mma_k) {
  MatrixB keys;
  coopMatLoad(keys, key_tile, mma_n * MMA_N * PITCH + mma_k * MMA_K / 8, PITCH, COLUMN_MAJOR);
  return keys;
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

// Builds a matrix for masking. Element (i, j) is the last key that query i may see minus key `first_key + j`, so it is
// negative where that key is masked.
Accumulator keys_left_from(Tile tile, uint first_key) {
  for (uint quad = gl_SubgroupInvocationID; quad < MMA_M * MATRIX_QUADS; quad += SUBGROUP) {
    const int left =
        int(last_key_of(tile, own_first_query() + quad / MATRIX_QUADS) - first_key - quad % MATRIX_QUADS * 4);
    own_tiles[own_start() + quad] = floatBitsToUint(vec4(left - ivec4(0, 1, 2, 3)));
  }
  return load_staged_matrix();
}

Accumulator apply_mask(Accumulator scores, Accumulator keys_left, float least) {
  [[unroll]] for (int e = 0; e < scores.length(); ++e) scores[e] = keys_left[e] < least ? MINUS_INFINITY : scores[e];
  return scores;
}

Accumulator elementwise_max(Accumulator a, Accumulator b) {
  [[unroll]] for (int e = 0; e < a.length(); ++e) a[e] = max(a[e], b[e]);
  return a;
}

Accumulator powers_of_two(Accumulator exponents) {
  [[unroll]] for (int e = 0; e < exponents.length(); ++e) exponents[e] = exp2(exponents[e]);
  return exponents;
}

bool any_above(Accumulator matrix, float limit) {
  float maximum = LOWEST;
  [[unroll]] for (int e = 0; e < matrix.length(); ++e) maximum = max(maximum, matrix[e]);
  return subgroupAny(maximum > limit);
}

// Returns a matrix in which every element is the maximum of its row, or `least` if that is greater.
Accumulator row_maxima(Accumulator matrix, float least) {
  stage_matrix(matrix);
  for (uint row = gl_SubgroupInvocationID; row < MMA_M; row += SUBGROUP) {
    const uint start = own_start() + row * MATRIX_QUADS;
    float maximum = least;
    [[unroll]] for (uint j = 0; j < MATRIX_QUADS; ++j) {
      maximum = max(maximum, max_of(uintBitsToFloat(own_tiles[start + j])));
    }
    [[unroll]] for (uint j = 0; j < MATRIX_QUADS; ++j) own_tiles[start + j] = uvec4(floatBitsToUint(maximum));
  }
  return load_staged_matrix();
}

void store_matrix(Tile tile, uint first_column, Accumulator matrix) {
  stage_matrix(matrix);
  for (uint quad = gl_SubgroupInvocationID; quad < MMA_M * MATRIX_QUADS; quad += SUBGROUP) {
    store_result(tile, own_first_query() + quad / MATRIX_QUADS, first_column + quad % MATRIX_QUADS * 4,
                 uintBitsToFloat(own_tiles[own_start() + quad]));
  }
}

void main() {
  const Tile tile = own_tile();
  const float scale = op.scale * LOG2_E;
  fetch_kv(tile, 0);
  store_queries_to_shared(tile);
  MatrixA queries[HEAD_SIZE / MMA_K];
  [[unroll]] for (uint d = 0; d < HEAD_SIZE / MMA_K; ++d) {
    coopMatLoad(queries[d], own_tiles, own_start() + d * MMA_K / 8, OWN_PITCH, ROW_MAJOR);
  }
  Accumulator accumulators[HEAD_MMAS];
  [[unroll]] for (uint j = 0; j < HEAD_MMAS; ++j) accumulators[j] = Accumulator(0.0);
  // Both matrices hold one value per query, repeated in every column.
  Accumulator minus_references = Accumulator(0.0), row_sum = Accumulator(0.0);

  [[dont_unroll]] for (uint first_key = 0; first_key < tile.key_end; first_key += TILE_KEYS) {
    store_kv_to_shared();
    fetch_kv(tile, first_key + TILE_KEYS);
    barrier();
    Accumulator scores[KEY_MMAS];
    [[unroll]] for (uint j = 0; j < KEY_MMAS; ++j) {
      scores[j] = minus_references;
      [[unroll]] for (uint d = 0; d < HEAD_SIZE / MMA_K; ++d) {
        scores[j] = coopMatMulAdd(queries[d], keys_at(j, d), scores[j]);
      }
    }
    if (first_key + TILE_KEYS - 1 > last_key_of(tile, 0)) {
      const Accumulator keys_left = keys_left_from(tile, first_key);
      [[unroll]] for (uint j = 0; j < KEY_MMAS; ++j) { scores[j] = apply_mask(scores[j], keys_left, j * MMA_N); }
    }

    Accumulator maxima = scores[0];
    [[unroll]] for (uint j = 1; j < KEY_MMAS; ++j) maxima = elementwise_max(maxima, scores[j]);
    if (first_key == 0 || any_above(maxima, MAX_LOG2_PROBABILITY / scale)) {
      const Accumulator rises = row_maxima(maxima, first_key == 0 ? LOWEST : 0.0);
      const Accumulator rescale = powers_of_two(elementwise_max(rises, Accumulator(0.0)) * -scale);
      minus_references -= rises;
      row_sum *= rescale;
      [[unroll]] for (uint j = 0; j < KEY_MMAS; ++j) scores[j] -= rises;
      [[unroll]] for (uint j = 0; j < HEAD_MMAS; ++j) accumulators[j] *= rescale;
    }

    [[unroll]] for (uint j = 0; j < KEY_MMAS; ++j) {
      coopMatStore(HalfAccumulator(powers_of_two(scores[j] * scale)), own_tiles, own_start() + j * MMA_N / 8, OWN_PITCH,
                   ROW_MAJOR);
    }
    sync_subgroup();
    [[unroll]] for (uint d = 0; d < TILE_KEYS / MMA_K; ++d) {
      MatrixA probabilities;
      coopMatLoad(probabilities, own_tiles, own_start() + d * MMA_K / 8, OWN_PITCH, ROW_MAJOR);
      row_sum = coopMatMulAdd(probabilities, MatrixB(1.0), row_sum);
      [[unroll]] for (uint j = 0; j < HEAD_MMAS; ++j) {
        accumulators[j] = coopMatMulAdd(probabilities, values_at(j, d), accumulators[j]);
      }
    }
    barrier();
  }
  // The loop always stores the first accumulator matrix and then shifts the others down. The indices are thus constant,
  // and the accumulators stay in registers although the loop is not unrolled.
  [[dont_unroll]] for (uint column = 0; column < HEAD_SIZE; column += MMA_N) {
    store_matrix(tile, column, accumulators[0] / row_sum);
    [[unroll]] for (uint j = 1; j < HEAD_MMAS; ++j) accumulators[j - 1] = accumulators[j];
  }
}
