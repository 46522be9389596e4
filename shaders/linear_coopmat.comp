// The product on matrix units. A subgroup sums PART_ROWS x PART_COLUMNS results from f16 tiles in shared memory, while
// the next tiles are on their way to registers; int8 weights are widened between the two. Results pass through shared
// memory in strips, to be finished as quads. Bound by shared memory's bandwidth. x is f16, and whole tiles deep.
#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#include "linear.glsl"
#include "coopmat.glsl"

const uint OCTETS = TILE_DEPTH / 8;
const uint PITCH = OCTETS + 1;  // odd, so that a matrix's rows are in different banks
const uint STAGE_SIZE = (TILE_ROWS + TILE_COLUMNS) * PITCH;
const uint ROWS_A_FETCH = THREADS / OCTETS;
const uint X_FETCHES = TILE_ROWS / ROWS_A_FETCH;
const uint WEIGHT_FETCHES = TILE_COLUMNS / ROWS_A_FETCH;
const uint MATRICES_DOWN = PART_ROWS / MATRIX_ROWS;
const uint MATRICES_ACROSS = PART_COLUMNS / MATRIX_COLUMNS;
const uint STRIP_QUADS = PART_COLUMNS / 4;
const uint STRIP_PITCH = STRIP_QUADS + 2;
const uint STRIP_SIZE = MATRIX_ROWS * STRIP_PITCH;
const uint STRIPS_SIZE = THREADS / SUBGROUP * STRIP_SIZE;

shared uvec4 tiles[STAGES * STAGE_SIZE > STRIPS_SIZE ? STAGES * STAGE_SIZE : STRIPS_SIZE];

uvec4 next_x[X_FETCHES];
RawOctet next_weights[WEIGHT_FETCHES];
Sums sums[MATRICES_DOWN][MATRICES_ACROSS];

// Eight neighbouring threads store at once. Where they span two rows, rows four apart have no bank in common.
uint own_tile_row() {
  const uint row = thread_index() / OCTETS;
  return OCTETS == 4 ? (row & ~7u) | (row & 1) << 2 | (row >> 1 & 3) : row;
}

void fetch_tiles(uint first_row, uint first_column, uint depth) {
  const uint octet = thread_index() % OCTETS;
  [[unroll]] for (uint i = 0; i < X_FETCHES; ++i) {
    const uint row = min(first_row + i * ROWS_A_FETCH + own_tile_row(), op.rows - 1);
    next_x[i] = x_16_bytes[x_index(row, 0) / 8 + octet + depth / 8];
  }
  [[unroll]] for (uint i = 0; i < WEIGHT_FETCHES; ++i) {
    const uint column = min(first_column + i * ROWS_A_FETCH + own_tile_row(), op.columns - 1);
    next_weights[i] = fetch_weights(column, depth + octet * 8);
  }
}

uvec4 as_halves(RawOctet raw) {
  if (!QUANTISED) return raw.first;
  const Octet octet = widen(raw);
  return uvec4(pack_quad(F16, octet.low), pack_quad(F16, octet.high));
}

void share_tiles(uint stage) {
  const uint own = stage + own_tile_row() * PITCH + thread_index() % OCTETS;
  [[unroll]] for (uint i = 0; i < X_FETCHES; ++i) tiles[own + i * ROWS_A_FETCH * PITCH] = next_x[i];
  [[unroll]] for (uint i = 0; i < WEIGHT_FETCHES; ++i) {
    tiles[own + (TILE_ROWS + i * ROWS_A_FETCH) * PITCH] = as_halves(next_weights[i]);
  }
}

void multiply_tiles(uint x_part, uint weight_part) {
  [[unroll]] for (uint octet = 0; octet < OCTETS; octet += MATRIX_DEPTH / 8) {
    MatrixA x[MATRICES_DOWN];
    [[unroll]] for (uint i = 0; i < MATRICES_DOWN; ++i) {
      coopMatLoad(x[i], tiles, x_part + i * MATRIX_ROWS * PITCH + octet, PITCH, BY_ROWS);
    }
    [[unroll]] for (uint j = 0; j < MATRICES_ACROSS; ++j) {
      MatrixB weights;
      coopMatLoad(weights, tiles, weight_part + j * MATRIX_COLUMNS * PITCH + octet, PITCH, BY_COLUMNS);
      [[unroll]] for (uint i = 0; i < MATRICES_DOWN; ++i) sums[i][j] = coopMatMulAdd(x[i], weights, sums[i][j]);
    }
  }
}

void finish_strip(uint i, uint first_row, uint first_column) {
  const uint QUADS = MATRIX_ROWS * STRIP_QUADS / SUBGROUP;
  const uint strip = gl_SubgroupID * STRIP_SIZE;
  Ending endings[QUADS];
  [[unroll]] for (uint k = 0; k < QUADS; ++k) {
    const uint quad = k * SUBGROUP + gl_SubgroupInvocationID % SUBGROUP;
    endings[k] = fetch_ending(first_row + quad / STRIP_QUADS, first_column + quad % STRIP_QUADS * 4);
  }
  [[unroll]] for (uint j = 0; j < MATRICES_ACROSS; ++j) {
    coopMatStore(sums[i][j], tiles, strip + j * MATRIX_COLUMNS / 4, STRIP_PITCH, BY_ROWS);
  }
  sync_subgroup();
  [[unroll]] for (uint k = 0; k < QUADS; ++k) {
    const uint quad = k * SUBGROUP + gl_SubgroupInvocationID % SUBGROUP;
    const uint row = quad / STRIP_QUADS, column = quad % STRIP_QUADS;
    finish(first_row + row, first_column + column * 4, uintBitsToFloat(tiles[strip + row * STRIP_PITCH + column]), endings[k]);
  }
  sync_subgroup();
}

void main() {
  const uint first_row = tile_first_row(), first_column = tile_first_column();
  const uint part_row = gl_SubgroupID / (TILE_COLUMNS / PART_COLUMNS) * PART_ROWS;
  const uint part_column = gl_SubgroupID % (TILE_COLUMNS / PART_COLUMNS) * PART_COLUMNS;
  [[unroll]] for (uint i = 0; i < MATRICES_DOWN; ++i) {
    [[unroll]] for (uint j = 0; j < MATRICES_ACROSS; ++j) sums[i][j] = Sums(0.0);
  }
  fetch_tiles(first_row, first_column, 0);
  uint stage = 0;
  [[dont_unroll]] for (uint depth = 0; depth < op.inputs; depth += TILE_DEPTH) {
    share_tiles(stage);
    fetch_tiles(first_row, first_column, min(depth + TILE_DEPTH, op.inputs - TILE_DEPTH));
    barrier();
    multiply_tiles(stage + part_row * PITCH, stage + (TILE_ROWS + part_column) * PITCH);
    if (STAGES == 1) {
      barrier();
    } else {
      stage = STAGE_SIZE - stage;
    }
  }
  if (STAGES > 1) barrier();
  [[unroll]] for (uint i = 0; i < MATRICES_DOWN; ++i) {
    finish_strip(i, first_row + part_row + i * MATRIX_ROWS, first_column + part_column);
  }
}
