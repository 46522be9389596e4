// GEMM without matrix units, in f32 FMAs or in dot products of four int8 values. Either way an operand is a 32-bit word.
// A workgroup computes a TILE_M x TILE_N tile from operand tiles in shared memory. These are transposed, so that each
// step along K is an outer product into a thread's SUBTILE_M x SUBTILE_N accumulators. The next K tile is prefetched
// into registers meanwhile. K must be a multiple of TILE_K. The kernel is bound by arithmetic.
#version 450
#extension GL_GOOGLE_include_directive : require
#if INT8
#extension GL_EXT_spirv_intrinsics : require
#endif
#include "gemm.glsl"

#if INT8
// This is OpSDot for packed bytes, which older compilers do not know by name.
spirv_instruction(extensions = ["SPV_KHR_integer_dot_product"], capabilities = [6018, 6019], id = 4450)
int signed_dot(uint a, uint b, spirv_literal int packing);

const uint VALUES_PER_WORD = 4;
#define Sums ivec4
Sums multiply_add(uint x, uvec4 weights, Sums sums) {
  return sums + Sums(signed_dot(x, weights.x, 0), signed_dot(x, weights.y, 0), signed_dot(x, weights.z, 0),
                     signed_dot(x, weights.w, 0));
}
uvec4 fetch_x_words(uint row, uint word) { return x_16_bytes[x_index(row, word) / 4]; }
uvec4 decode_x_words(uvec4 fetched) { return fetched; }
uvec4 fetch_weight_words(uint row, uint word) { return weights_16_bytes[weights_index(row, word) / 4]; }
uvec4 decode_weight_words(uvec4 fetched) { return fetched; }
#else
const uint VALUES_PER_WORD = 1;
#define Sums vec4
Sums multiply_add(uint x, uvec4 weights, Sums sums) { return fma(uintBitsToFloat(x).xxxx, uintBitsToFloat(weights), sums); }
// Aligned 16-bit values are converted only when they are stored, because converting them would wait for the prefetch.
bool fetches_x_raw() { return is_16_bit(x_format) && (x_format & ALIGNED) != 0; }
uvec4 fetch_x_words(uint row, uint word) {
  if (fetches_x_raw()) return uvec4(x_8_bytes[x_index(row, word) / 4], 0, 0);
  return (x_format & ALIGNED) != 0 ? x_16_bytes[x_index(row, word) / 4] : floatBitsToUint(x_load4(row, word, op.k));
}
uvec4 decode_x_words(uvec4 fetched) {
  return fetches_x_raw() ? floatBitsToUint(unpack_quad(x_format, fetched.xy)) : fetched;
}
uvec4 fetch_weight_words(uint row, uint word) { return fetch_weight_quad(row, word); }
uvec4 decode_weight_words(uvec4 fetched) { return floatBitsToUint(quad_to_f32(fetched)); }
#endif

const uint TILE_WORDS = TILE_K / VALUES_PER_WORD;
const uint K_QUADS = TILE_WORDS / 4;
const uint THREADS_M = TILE_M / SUBTILE_M;
const uint THREADS_N = TILE_N / SUBTILE_N;
// A thread fetches squares of four rows by four words, and transposes them in its registers.
const uint X_SQUARES = TILE_M / 4 * K_QUADS;
const uint WEIGHT_SQUARES = TILE_N / 4 * K_QUADS;
const uint X_FETCHES = (X_SQUARES + THREADS - 1) / THREADS;
const uint WEIGHT_FETCHES = (WEIGHT_SQUARES + THREADS - 1) / THREADS;
// Word w of the K tile goes to row w % 4 * K_QUADS + w / 4. With this padding, eight neighbouring threads then store to
// different shared memory banks.
const uint PADDING = (8 + K_QUADS - 1) / K_QUADS;

shared uvec4 x_tile[TILE_WORDS][TILE_M / 4 + PADDING];
shared uvec4 weight_tile[TILE_WORDS][TILE_N / 4 + PADDING];

uvec4 next_x[X_FETCHES][4];
uvec4 next_weights[WEIGHT_FETCHES][4];
Sums accumulators[SUBTILE_M][SUBTILE_N / 4];
Sums earlier_tiles[SUBTILE_M][SUBTILE_N / 4];  // Only SUMS_BY_TILE uses these.

// Runs a statement for each of the thread's accumulators, with `i` and `j` as its indices.
#define FOR_EACH_ACCUMULATOR(statement)                       \
  [[unroll]] for (uint i = 0; i < SUBTILE_M; ++i) {           \
    [[unroll]] for (uint j = 0; j < SUBTILE_N / 4; ++j) {     \
      statement;                                              \
    }                                                         \
  }

// If there are fewer squares than threads, the others fetch one again, which keeps branches away from the loads.
void fetch_tiles(uint first_row, uint first_column, uint first_k) {
  const uint word = first_k / VALUES_PER_WORD + thread_index() % K_QUADS * 4;
  [[unroll]] for (uint i = 0; i < 4 * X_FETCHES; ++i) {
    const uint square = (i / 4 * THREADS + thread_index()) % X_SQUARES;
    next_x[i / 4][i % 4] = fetch_x_words(min(first_row + square / K_QUADS * 4 + i % 4, op.m - 1), word);
  }
  [[unroll]] for (uint i = 0; i < 4 * WEIGHT_FETCHES; ++i) {
    const uint square = (i / 4 * THREADS + thread_index()) % WEIGHT_SQUARES;
    next_weights[i / 4][i % 4] = fetch_weight_words(min(first_column + square / K_QUADS * 4 + i % 4, op.n - 1), word);
  }
}

uvec4 column_of(uvec4 square[4], uint column) {
  return uvec4(square[0][column], square[1][column], square[2][column], square[3][column]);
}

void store_tiles_to_shared() {
  const uint own = thread_index() % K_QUADS;
  [[unroll]] for (uint i = 0; i < X_FETCHES; ++i) {
    const uint square = i * THREADS + thread_index();
    if (X_SQUARES % THREADS != 0 && square >= X_SQUARES) continue;
    uvec4 words[4];
    [[unroll]] for (uint j = 0; j < 4; ++j) words[j] = decode_x_words(next_x[i][j]);
    [[unroll]] for (uint j = 0; j < 4; ++j) x_tile[own + j * K_QUADS][square / K_QUADS] = column_of(words, j);
  }
  [[unroll]] for (uint i = 0; i < WEIGHT_FETCHES; ++i) {
    const uint square = i * THREADS + thread_index();
    if (WEIGHT_SQUARES % THREADS != 0 && square >= WEIGHT_SQUARES) continue;
    uvec4 words[4];
    [[unroll]] for (uint j = 0; j < 4; ++j) words[j] = decode_weight_words(next_weights[i][j]);
    [[unroll]] for (uint j = 0; j < 4; ++j) weight_tile[own + j * K_QUADS][square / K_QUADS] = column_of(words, j);
  }
}

void multiply_tiles(uint thread_m, uint thread_n) {
  [[unroll]] for (uint word = 0; word < TILE_WORDS; ++word) {
    const uint at = word % 4 * K_QUADS + word / 4;
    uvec4 x[SUBTILE_M / 4];
    [[unroll]] for (uint i = 0; i < SUBTILE_M / 4; ++i) x[i] = x_tile[at][i * THREADS_M + thread_m];
    [[unroll]] for (uint j = 0; j < SUBTILE_N / 4; ++j) {
      const uvec4 weights = weight_tile[at][j * THREADS_N + thread_n];
      [[unroll]] for (uint i = 0; i < SUBTILE_M; ++i) {
        accumulators[i][j] = multiply_add(x[i / 4][i % 4], weights, accumulators[i][j]);
      }
    }
  }
}

// The compiler must not fold this sum into the multiply-adds before it.
Sums add_precisely(Sums one, Sums other) {
  precise const Sums sum = one + other;
  return sum;
}

void main() {
  const uint first_row = tile_first_row(), first_column = tile_first_column();
  // Each 32 threads form a patch of 4 x 8, which reads fewer distinct operands than a row of threads would. Bit 0 of
  // a thread's index moves along N and bit 1 along M, since NVIDIA's GPUs serve a 16-byte load from shared memory twice
  // as fast if threads that differ in one of those bits read the same address.
  const uint patch_index = thread_index() / 32;
  const uint thread_m = patch_index / (THREADS_N / 8) * 4 + (thread_index() >> 1 & 1 | thread_index() >> 3 & 2);
  const uint thread_n = patch_index % (THREADS_N / 8) * 8 + (thread_index() & 1 | thread_index() >> 1 & 6);
  FOR_EACH_ACCUMULATOR(accumulators[i][j] = Sums(0));
  fetch_tiles(first_row, first_column, 0);
  [[dont_unroll]] for (uint first_k = 0; first_k < op.k; first_k += TILE_K) {
    store_tiles_to_shared();
    fetch_tiles(first_row, first_column, min(first_k + TILE_K, op.k - TILE_K));
    barrier();
    if (SUMS_BY_TILE) FOR_EACH_ACCUMULATOR(earlier_tiles[i][j] = accumulators[i][j]; accumulators[i][j] = Sums(0));
    multiply_tiles(thread_m, thread_n);
    if (SUMS_BY_TILE) FOR_EACH_ACCUMULATOR(accumulators[i][j] = add_precisely(earlier_tiles[i][j], accumulators[i][j]));
    barrier();
  }
  // The epilogue always reads the first row of accumulators and then shifts the others up. The indices are thus
  // constant, and the accumulators stay in registers although the loop is not unrolled.
  [[dont_unroll]] for (uint own_row = 0; own_row < SUBTILE_M; ++own_row) {
    const uint row = first_row + (own_row / 4 * THREADS_M + thread_m) * 4 + own_row % 4;
    [[unroll]] for (uint j = 0; j < SUBTILE_N / 4; ++j) {
      const uint column = first_column + (j * THREADS_N + thread_n) * 4;
      run_epilogue(row, column, vec4(accumulators[0][j]), load_epilogue_inputs(row, column));
      [[unroll]] for (uint i = 1; i < SUBTILE_M; ++i) accumulators[i - 1][j] = accumulators[i][j];
    }
  }
}
