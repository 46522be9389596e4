// GEMM in f32 FMAs, for any device. A workgroup computes a TILE_M x TILE_N tile from operand tiles in shared memory,
// and each thread holds SUBTILE_M x SUBTILE_N accumulators. The next K tile is prefetched into registers while the
// current one is multiplied. K must be a multiple of TILE_K. The kernel is bound by f32 arithmetic.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "gemm.glsl"

const uint K_VEC8S = TILE_K / 8;
const uint X_FETCHES = TILE_M * K_VEC8S / THREADS;
const uint WEIGHT_FETCHES = TILE_N * K_VEC8S / THREADS;
const uint THREADS_N = TILE_N / SUBTILE_N;
const uint THREADS_M = TILE_M / SUBTILE_M;
const uint TILE_QUADS = TILE_N / 4;
// The padding spreads the stores of one operand row over different shared memory banks.
const uint PADDING = 2;

shared vec4 x_tile[TILE_K / 4][TILE_M + PADDING];
// Column c is stored at index c % 4 * TILE_QUADS + c / 4. Each thread thus owns four consecutive columns of the result,
// while consecutive threads still read consecutive addresses, without bank conflicts.
shared vec4 weight_tile[TILE_K / 4][TILE_N + PADDING];

Vec8 next_x[X_FETCHES];
RawVec8 next_weights[WEIGHT_FETCHES];
vec4 accumulators[SUBTILE_M][SUBTILE_N / 4];

void fetch_tiles(uint first_row, uint first_column, uint first_k) {
  const uint own_k = first_k + thread_index() % K_VEC8S * 8;
  [[unroll]] for (uint i = 0; i < X_FETCHES; ++i) {
    const uint row = min(first_row + (i * THREADS + thread_index()) / K_VEC8S, op.m - 1);
    next_x[i] = Vec8(x_load4(row, own_k, op.k), x_load4(row, own_k + 4, op.k));
  }
  [[unroll]] for (uint i = 0; i < WEIGHT_FETCHES; ++i) {
    const uint tile_row = (i * THREADS + thread_index()) / K_VEC8S;
    const uint column = first_column + tile_row % TILE_QUADS * 4 + tile_row / TILE_QUADS;
    next_weights[i] = fetch_weights(min(column, op.n - 1), own_k);
  }
}

void store_tiles_to_shared() {
  const uint quad = thread_index() % K_VEC8S * 2;
  [[unroll]] for (uint i = 0; i < X_FETCHES; ++i) {
    const uint tile_row = (i * THREADS + thread_index()) / K_VEC8S;
    x_tile[quad][tile_row] = next_x[i].low;
    x_tile[quad + 1][tile_row] = next_x[i].high;
  }
  [[unroll]] for (uint i = 0; i < WEIGHT_FETCHES; ++i) {
    const uint tile_row = (i * THREADS + thread_index()) / K_VEC8S;
    const Vec8 vec8 = to_f32(next_weights[i]);
    weight_tile[quad][tile_row] = vec8.low;
    weight_tile[quad + 1][tile_row] = vec8.high;
  }
}

void multiply_tiles(uint thread_m, uint thread_n) {
  for (uint quad = 0; quad < TILE_K / 4; ++quad) {
    vec4 x[SUBTILE_M];
    [[unroll]] for (uint i = 0; i < SUBTILE_M; ++i) x[i] = x_tile[quad][i * THREADS_M + thread_m];
    [[unroll]] for (uint j = 0; j < SUBTILE_N; ++j) {
      const vec4 weights = weight_tile[quad][j % 4 * TILE_QUADS + j / 4 * THREADS_N + thread_n];
      [[unroll]] for (uint i = 0; i < SUBTILE_M; ++i) {
        accumulators[i][j / 4][j % 4] = accumulate_dot(accumulators[i][j / 4][j % 4], x[i], weights);
      }
    }
  }
}

void main() {
  const uint first_row = tile_first_row(), first_column = tile_first_column();
  const uint thread_m = thread_index() / THREADS_N, thread_n = thread_index() % THREADS_N;
  [[unroll]] for (uint i = 0; i < SUBTILE_M; ++i) {
    [[unroll]] for (uint j = 0; j < SUBTILE_N / 4; ++j) accumulators[i][j] = vec4(0);
  }
  fetch_tiles(first_row, first_column, 0);
  for (uint first_k = 0; first_k < op.k; first_k += TILE_K) {
    store_tiles_to_shared();
    barrier();
    fetch_tiles(first_row, first_column, min(first_k + TILE_K, op.k - TILE_K));
    multiply_tiles(thread_m, thread_n);
    barrier();
  }
  // The epilogue always reads the first row of accumulators and then shifts the others up. The indices are thus
  // constant, and the accumulators stay in registers although the loop is not unrolled.
  [[dont_unroll]] for (uint row = first_row + thread_m; row < first_row + TILE_M; row += THREADS_M) {
    [[unroll]] for (uint j = 0; j < SUBTILE_N / 4; ++j) {
      const uint column = first_column + (j * THREADS_N + thread_n) * 4;
      run_epilogue(row, column, accumulators[0][j], load_epilogue_inputs(row, column));
      [[unroll]] for (uint i = 1; i < SUBTILE_M; ++i) accumulators[i - 1][j] = accumulators[i][j];
    }
  }
}
