// Flash attention without matrix units. A team of eight threads owns a few queries. For Q K^T each thread scores an
// eighth of the tile's keys, and for P V it accumulates an eighth of the head's columns. The K and V tiles alternate in
// one shared memory buffer, and the next one is prefetched into registers. The kernel is bound by arithmetic.
//
// Operands move in vectors of four words. A word is one f32, or if F16_PAIRS is 1, two f16 values that one FMA handles
// together. Only a score's dot product and the sum over one tile of keys are then f16, and the tensors must be f16.
#version 450
#extension GL_GOOGLE_include_directive : require
#if F16_PAIRS
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#endif
#include "attention.glsl"
#include "attention_positions.glsl"
#include "reduce.glsl"

#if F16_PAIRS
const uint WORD_VALUES = 2;
#define Word f16vec2
Word as_word(uint bits) { return unpackFloat2x16(bits); }
float value_of(Word word, uint value) { return float(word[value]); }
float sum_of_word(Word word) { return float(word.x) + float(word.y); }
uint word_bits(float first, float second) { return packFloat2x16(Word(first, second)); }
Word broadcast(uvec4 vector, uint value) { return Word(as_word(vector[value / 2])[value % 2]); }
// The probabilities are divided by the number of keys in a tile, so that their sum with any values stays within f16.
#define LOG2_HEADROOM log2(float(TILE_KEYS))
#else
const uint WORD_VALUES = 1;
#define Word float
Word as_word(uint bits) { return uintBitsToFloat(bits); }
float value_of(Word word, uint value) { return word; }
float sum_of_word(Word word) { return word; }
uint word_bits(float first, float second) { return floatBitsToUint(first); }
Word broadcast(uvec4 vector, uint value) { return as_word(vector[value]); }
#define LOG2_HEADROOM 0.0
#endif

const uint VECTOR_VALUES = 4 * WORD_VALUES;
const uint LANES = 8;
const uint TEAMS = THREADS / LANES;
const uint HEAD_VECTORS = HEAD_SIZE / VECTOR_VALUES;
const uint OWN_QUERIES = TILE_QUERIES / TEAMS;
const uint OWN_QUERY_VECTORS = (OWN_QUERIES + VECTOR_VALUES - 1) / VECTOR_VALUES;
const uint OWN_KEYS = TILE_KEYS / LANES;
const uint OWN_VECTORS = (HEAD_VECTORS + LANES - 1) / LANES;
const uint FETCHES = (TILE_KEYS * HEAD_VECTORS + THREADS - 1) / THREADS;
// NVIDIA's shared memory serves a 16-byte load twice as fast if pairs of threads within each four read the same vector.
// Two teams therefore alternate in pairs of threads, if a subgroup holds both.
const bool INTERLEAVED = SUBGROUP >= 2 * LANES;

// The pitches are odd so that consecutive rows start in different shared memory banks.
shared uvec4 query_tile[HEAD_VECTORS][TILE_QUERIES];
shared uvec4 kv_tile[TILE_KEYS][HEAD_VECTORS / 2 * 2 + 1];
shared uvec4 probability_tile[OWN_QUERY_VECTORS * TEAMS][TILE_KEYS + 1];

uvec4 fetched[FETCHES];
// Without a bias, scores are in units of log 2. With one they are not, because scaling a large bias could overflow.
float scores[OWN_QUERIES][OWN_KEYS];
float row_max[OWN_QUERIES], row_sum[OWN_QUERIES], rescale[OWN_QUERIES];
float accumulators[OWN_QUERIES][OWN_VECTORS * VECTOR_VALUES];

uint own_lane() { return INTERLEAVED ? thread_index() & 1 | thread_index() >> 1 & 6 : thread_index() % LANES; }
uint own_team() { return INTERLEAVED ? thread_index() >> 1 & 1 | thread_index() >> 4 << 1 : thread_index() / LANES; }
uint own_query(uint i) { return i * TEAMS + own_team(); }
uint own_key(uint j) { return j * LANES + own_lane(); }

float reduce_in_team(float value, bool maximum) {
  if (!INTERLEAVED) return reduce(value, LANES, maximum);
  return reduce_in_subgroup(reduce_in_subgroup(value, 1, 2, maximum), 4, 2 * LANES, maximum);
}

void store_queries_to_shared(Tile tile) {
  const float scale = HAS_BIAS || SCORES_POSITIONS ? op.scale : op.scale * LOG2_E;
  for (uint i = thread_index(); i < TILE_QUERIES * HEAD_VECTORS; i += THREADS) {
    const uint query = i / HEAD_VECTORS, vector = i % HEAD_VECTORS;
    const vec4 low = load_query_quad(tile, query, vector * VECTOR_VALUES) * scale;
#if F16_PAIRS
    const vec4 high = load_query_quad(tile, query, vector * VECTOR_VALUES + 4) * scale;
    query_tile[vector][query] = uvec4(pack_quad(F16, low), pack_quad(F16, high));
#else
    query_tile[vector][query] = floatBitsToUint(low);
#endif
  }
}

#if F16_PAIRS
#define FETCH_VECTOR(name, row, column) name##_16_bytes[name##_index(row, column) / 8]
uvec4 decode_vector(uvec4 fetched) { return fetched; }
#else
// Converting a prefetched quad would wait for its load, so aligned 16-bit quads stay packed until they are needed.
bool fetches_packed() { return is_16_bit(k_format) && (k_format & v_format & WHOLE_QUADS) != 0; }
#define FETCH_VECTOR(name, row, column)                                           \
  (fetches_packed() ? uvec4(name##_8_bytes[name##_index(row, column) / 4], 0, 0) \
                    : floatBitsToUint(name##_load4(row, column, width())))
uvec4 decode_vector(uvec4 fetched) {
  return fetches_packed() ? floatBitsToUint(unpack_quad(k_format, fetched.xy)) : fetched;
}
#endif

void fetch_kv(Tile tile, uint first_key, bool values) {
  [[unroll]] for (uint i = 0; i < FETCHES; ++i) {
    const uint vector = i * THREADS + thread_index();
    const uint row = key_row(tile, first_key + vector / HEAD_VECTORS);
    const uint column = first_column_of(tile) + vector % HEAD_VECTORS * VECTOR_VALUES;
    fetched[i] = values ? FETCH_VECTOR(v, row, column) : FETCH_VECTOR(k, row, column);
  }
}

void store_kv_to_shared() {
  barrier();
  [[unroll]] for (uint i = 0; i < FETCHES; ++i) {
    const uint vector = i * THREADS + thread_index();
    if (FETCHES * THREADS == TILE_KEYS * HEAD_VECTORS || vector < TILE_KEYS * HEAD_VECTORS) {
      kv_tile[vector / HEAD_VECTORS][vector % HEAD_VECTORS] = decode_vector(fetched[i]);
    }
  }
  barrier();
}

void score_keys() {
  Word dots[OWN_QUERIES][OWN_KEYS];
  [[unroll]] for (uint n = 0; n < OWN_QUERIES * OWN_KEYS; ++n) dots[n / OWN_KEYS][n % OWN_KEYS] = Word(0);
  const uint UNROLLED = HEAD_VECTORS % 4 == 0 && WORD_VALUES == 1 ? 4 : HEAD_VECTORS % 2 == 0 ? 2 : 1;
  [[dont_unroll]] for (uint first = 0; first < HEAD_VECTORS; first += UNROLLED) {
    [[unroll]] for (uint step = 0; step < UNROLLED; ++step) {
      uvec4 queries[OWN_QUERIES];
      [[unroll]] for (uint i = 0; i < OWN_QUERIES; ++i) queries[i] = query_tile[first + step][own_query(i)];
      [[unroll]] for (uint j = 0; j < OWN_KEYS; ++j) {
        const uvec4 key = kv_tile[own_key(j)][first + step];
        [[unroll]] for (uint word = 0; word < 4; ++word) {
          [[unroll]] for (uint i = 0; i < OWN_QUERIES; ++i) {
            dots[i][j] = fma(as_word(queries[i][word]), as_word(key[word]), dots[i][j]);
          }
        }
      }
    }
  }
  [[unroll]] for (uint i = 0; i < OWN_QUERIES; ++i) {
    [[unroll]] for (uint j = 0; j < OWN_KEYS; ++j) scores[i][j] = sum_of_word(dots[i][j]);
  }
}

void add_bias(Tile tile, uint first_key) {
  [[unroll]] for (uint j = 0; j < OWN_KEYS; ++j) {
    const uint column = min(bias_column(tile, first_key + own_key(j)), op.bias_columns - 1);
    [[unroll]] for (uint i = 0; i < OWN_QUERIES; ++i) scores[i][j] += bias_load(bias_row(tile, own_query(i)), column);
  }
}

void mask_scores(Tile tile, uint first_key) {
  [[unroll]] for (uint i = 0; i < OWN_QUERIES; ++i) {
    const uint begin = key_begin_of(tile, own_query(i)), end = key_end_of(tile, own_query(i));
    [[unroll]] for (uint j = 0; j < OWN_KEYS; ++j) {
      const uint key = first_key + own_key(j);
      scores[i][j] = key >= begin && key < end ? scores[i][j] : MINUS_INFINITY;
    }
  }
}

// Runs one step of the online softmax, which turns the scores into unnormalised probabilities.
void update_softmax() {
  [[unroll]] for (uint i = 0; i < OWN_QUERIES; ++i) {
    float new_max = row_max[i];
    [[unroll]] for (uint j = 0; j < OWN_KEYS; ++j) new_max = max(new_max, scores[i][j]);
    new_max = reduce_in_team(new_max, true);
    rescale[i] = exp2((row_max[i] - new_max) * (HAS_BIAS ? LOG2_E : 1.0));
    row_max[i] = new_max;
    row_sum[i] *= rescale[i];
    [[unroll]] for (uint j = 0; j < OWN_KEYS; ++j) {
      scores[i][j] = exp2(HAS_BIAS ? (scores[i][j] - new_max) * LOG2_E - LOG2_HEADROOM
                                   : scores[i][j] - (new_max + LOG2_HEADROOM));
      row_sum[i] += scores[i][j];
    }
  }
}

// A vector of the tile holds one key's probabilities for several of a team's queries.
void store_probabilities_to_shared() {
  [[unroll]] for (uint n = 0; n < OWN_QUERY_VECTORS * OWN_KEYS; ++n) {
    const uint vector = n / OWN_KEYS, j = n % OWN_KEYS;
    uvec4 words;
    [[unroll]] for (uint word = 0; word < 4; ++word) {
      const uint i = (vector * 4 + word) * WORD_VALUES;
      words[word] = word_bits(scores[min(i, OWN_QUERIES - 1)][j], scores[min(i + 1, OWN_QUERIES - 1)][j]);
    }
    probability_tile[vector * TEAMS + own_team()][own_key(j)] = words;
  }
}

void accumulate_values() {
  const uint OWN_WORDS = OWN_VECTORS * 4;
  Word sums[OWN_QUERIES][OWN_WORDS];
  [[unroll]] for (uint n = 0; n < OWN_QUERIES * OWN_WORDS; ++n) sums[n / OWN_WORDS][n % OWN_WORDS] = Word(0);
  const uint UNROLLED = LANES;
  [[dont_unroll]] for (uint first = 0; first < TILE_KEYS; first += UNROLLED) {
    [[unroll]] for (uint step = 0; step < UNROLLED; ++step) {
      uvec4 probabilities[OWN_QUERY_VECTORS];
      [[unroll]] for (uint i = 0; i < OWN_QUERY_VECTORS; ++i) {
        probabilities[i] = probability_tile[i * TEAMS + own_team()][first + step];
      }
      [[unroll]] for (uint j = 0; j < OWN_VECTORS; ++j) {
        const uvec4 value = kv_tile[first + step][min(j * LANES + own_lane(), HEAD_VECTORS - 1)];
        [[unroll]] for (uint i = 0; i < OWN_QUERIES; ++i) {
          const Word probability = broadcast(probabilities[i / VECTOR_VALUES], i % VECTOR_VALUES);
          [[unroll]] for (uint word = 0; word < 4; ++word) {
            sums[i][j * 4 + word] = fma(probability, as_word(value[word]), sums[i][j * 4 + word]);
          }
        }
      }
    }
  }
  [[unroll]] for (uint i = 0; i < OWN_QUERIES; ++i) {
    [[unroll]] for (uint j = 0; j < OWN_VECTORS * VECTOR_VALUES; ++j) {
      accumulators[i][j] = fma(accumulators[i][j], rescale[i], value_of(sums[i][j / WORD_VALUES], j % WORD_VALUES));
    }
  }
}

// The loop always stores the first query's accumulators and then shifts the others up. The indices are thus constant,
// and the accumulators stay in registers although the loop is not unrolled.
void store_results(Tile tile) {
  [[dont_unroll]] for (uint query = 0; query < OWN_QUERIES; ++query) {
    const float sum = reduce_in_team(row_sum[0], false);
    [[unroll]] for (uint j = 0; j < OWN_VECTORS * VECTOR_VALUES; j += 4) {
      const vec4 quad =
          vec4(accumulators[0][j], accumulators[0][j + 1], accumulators[0][j + 2], accumulators[0][j + 3]);
      const uint column = (j / VECTOR_VALUES * LANES + own_lane()) * VECTOR_VALUES + j % VECTOR_VALUES;
      store_result(tile, own_query(query), column, sum == 0.0 ? vec4(0) : quad / sum);
    }
    [[unroll]] for (uint i = 1; i < OWN_QUERIES; ++i) {
      row_sum[i - 1] = row_sum[i];
      [[unroll]] for (uint j = 0; j < OWN_VECTORS * VECTOR_VALUES; ++j) accumulators[i - 1][j] = accumulators[i][j];
    }
  }
}

void score_positions(Tile tile, uint first_offset) {
  fetch_kv(tile, position_row(tile, first_offset), false);
  store_queries_to_shared(tile);
  [[dont_unroll]] for (uint offset = first_offset; needs_positions(tile, offset); offset += position_stride()) {
    store_kv_to_shared();
    fetch_kv(tile, position_row(tile, offset + position_stride()), false);
    score_keys();
    [[unroll]] for (uint i = 0; i < OWN_QUERIES; ++i) {
      [[unroll]] for (uint j = 0; j < OWN_KEYS; ++j) {
        store_position_score(tile, own_query(i), offset + own_key(j), scores[i][j]);
      }
    }
  }
}

void attend(Tile tile) {
  fetch_kv(tile, tile.key_begin, false);
  store_queries_to_shared(tile);
  [[unroll]] for (uint i = 0; i < OWN_QUERIES; ++i) {
    row_max[i] = LOWEST;
    row_sum[i] = 0.0;
    [[unroll]] for (uint j = 0; j < OWN_VECTORS * VECTOR_VALUES; ++j) accumulators[i][j] = 0.0;
  }
  [[dont_unroll]] for (uint first_key = tile.key_begin; first_key < tile.key_end; first_key += TILE_KEYS) {
    store_kv_to_shared();
    fetch_kv(tile, first_key, true);
    score_keys();
    if (HAS_BIAS) add_bias(tile, first_key);
    [[dont_flatten]] if (!sees_all(tile, first_key)) mask_scores(tile, first_key);
    update_softmax();
    store_probabilities_to_shared();
    store_kv_to_shared();
    fetch_kv(tile, first_key + TILE_KEYS, false);
    accumulate_values();
  }
  store_results(tile);
}

void main() {
  if (SCORES_POSITIONS) {
    score_positions(own_tile(), own_position_offset());
  } else {
    attend(own_tile());
  }
}
