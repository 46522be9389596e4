// The product in f32, for any device. A thread sums PART_ROWS x PART_COLUMNS results from tiles in shared memory, while
// the next tiles are on their way to its registers. Bound by f32 arithmetic. The inputs are whole tiles deep.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "linear.glsl"

const uint OCTETS = TILE_DEPTH / 8;
const uint X_FETCHES = TILE_ROWS * OCTETS / THREADS;
const uint WEIGHT_FETCHES = TILE_COLUMNS * OCTETS / THREADS;
const uint THREADS_ACROSS = TILE_COLUMNS / PART_COLUMNS;
const uint THREADS_DOWN = TILE_ROWS / PART_ROWS;
const uint TILE_QUADS = TILE_COLUMNS / 4;
const uint PADDING = 2;  // spreads a row's octets over the banks

shared vec4 x_tile[TILE_DEPTH / 4][TILE_ROWS + PADDING];
// Column c is at c % 4 * TILE_QUADS + c / 4: threads own whole quads, and still read neighbouring banks.
shared vec4 weight_tile[TILE_DEPTH / 4][TILE_COLUMNS + PADDING];

Octet next_x[X_FETCHES];
RawOctet next_weights[WEIGHT_FETCHES];
vec4 sums[PART_ROWS][PART_COLUMNS / 4];

void fetch_tiles(uint first_row, uint first_column, uint depth) {
  const uint at = depth + thread_index() % OCTETS * 8;
  [[unroll]] for (uint i = 0; i < X_FETCHES; ++i) {
    const uint row = min(first_row + (i * THREADS + thread_index()) / OCTETS, op.rows - 1);
    next_x[i] = Octet(x_load4(row, at, op.inputs), x_load4(row, at + 4, op.inputs));
  }
  [[unroll]] for (uint i = 0; i < WEIGHT_FETCHES; ++i) {
    const uint place = (i * THREADS + thread_index()) / OCTETS;
    const uint column = first_column + place % TILE_QUADS * 4 + place / TILE_QUADS;
    next_weights[i] = fetch_weights(min(column, op.columns - 1), at);
  }
}

void share_tiles() {
  const uint quad = thread_index() % OCTETS * 2;
  [[unroll]] for (uint i = 0; i < X_FETCHES; ++i) {
    const uint place = (i * THREADS + thread_index()) / OCTETS;
    x_tile[quad][place] = next_x[i].low;
    x_tile[quad + 1][place] = next_x[i].high;
  }
  [[unroll]] for (uint i = 0; i < WEIGHT_FETCHES; ++i) {
    const uint place = (i * THREADS + thread_index()) / OCTETS;
    const Octet octet = widen(next_weights[i]);
    weight_tile[quad][place] = octet.low;
    weight_tile[quad + 1][place] = octet.high;
  }
}

void multiply_tiles(uint down, uint across) {
  for (uint quad = 0; quad < TILE_DEPTH / 4; ++quad) {
    vec4 x[PART_ROWS];
    [[unroll]] for (uint i = 0; i < PART_ROWS; ++i) x[i] = x_tile[quad][i * THREADS_DOWN + down];
    [[unroll]] for (uint j = 0; j < PART_COLUMNS; ++j) {
      const vec4 weights = weight_tile[quad][j % 4 * TILE_QUADS + j / 4 * THREADS_ACROSS + across];
      [[unroll]] for (uint i = 0; i < PART_ROWS; ++i) {
        sums[i][j / 4][j % 4] = add_products(sums[i][j / 4][j % 4], x[i], weights);
      }
    }
  }
}

void main() {
  const uint first_row = tile_first_row(), first_column = tile_first_column();
  const uint down = thread_index() / THREADS_ACROSS, across = thread_index() % THREADS_ACROSS;
  [[unroll]] for (uint i = 0; i < PART_ROWS; ++i) {
    [[unroll]] for (uint j = 0; j < PART_COLUMNS / 4; ++j) sums[i][j] = vec4(0);
  }
  fetch_tiles(first_row, first_column, 0);
  for (uint depth = 0; depth < op.inputs; depth += TILE_DEPTH) {
    share_tiles();
    barrier();
    fetch_tiles(first_row, first_column, min(depth + TILE_DEPTH, op.inputs - TILE_DEPTH));
    multiply_tiles(down, across);
    barrier();
  }
  // The rows move up in turn, so that the loop need not be unrolled to keep them in registers.
  [[dont_unroll]] for (uint row = first_row + down; row < first_row + TILE_ROWS; row += THREADS_DOWN) {
    [[unroll]] for (uint j = 0; j < PART_COLUMNS / 4; ++j) {
      const uint column = first_column + (j * THREADS_ACROSS + across) * 4;
      finish(row, column, sums[0][j], fetch_ending(row, column));
      [[unroll]] for (uint i = 1; i < PART_ROWS; ++i) sums[i - 1][j] = sums[i][j];
    }
  }
}
