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

const uint PARTS = TILE_DEPTH / MATRIX_DEPTH;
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

uvec4 next_x[STAGES][X_FETCHES];
RawOctet next_weights[STAGES][WEIGHT_FETCHES];

// Eight neighbouring threads store at once. Where they span two rows, rows four apart have no bank in common.
uint own_tile_row() {
  const uint row = thread_index() / OCTETS;
  return OCTETS == 4 ? (row & ~7u) | (row & 1) << 2 | (row >> 1 & 3) : row;
}

// Past the last tiles it fetches those again.
void fetch_tiles(uint stage, uint first_row, uint first_column, uint step) {
  const uint depth = min(step, op.inputs / TILE_DEPTH - 1) * TILE_DEPTH;
  const uint octet = thread_index() % OCTETS;
  [[unroll]] for (uint i = 0; i < X_FETCHES; ++i) {
    const uint row = min(first_row + i * ROWS_A_FETCH + own_tile_row(), op.rows - 1);
    next_x[stage][i] = x_16_bytes[x_index(row, 0) / 8 + octet + depth / 8];
  }
  [[unroll]] for (uint i = 0; i < WEIGHT_FETCHES; ++i) {
    const uint column = min(first_column + i * ROWS_A_FETCH + own_tile_row(), op.columns - 1);
    next_weights[stage][i] = fetch_weights(column, depth + octet * 8);
  }
}

uvec4 as_halves(RawOctet raw) {
  if (!QUANTISED) return raw.first;
  const Octet octet = widen(raw);
  return uvec4(pack_quad(F16, octet.low), pack_quad(F16, octet.high));
}

void share_tiles(uint stage) {
  const uint own = stage * STAGE_SIZE + own_tile_row() * PITCH + thread_index() % OCTETS;
  [[unroll]] for (uint i = 0; i < X_FETCHES; ++i) tiles[own + i * ROWS_A_FETCH * PITCH] = next_x[stage][i];
  [[unroll]] for (uint i = 0; i < WEIGHT_FETCHES; ++i) {
    tiles[own + (TILE_ROWS + i * ROWS_A_FETCH) * PITCH] = as_halves(next_weights[stage][i]);
  }
}

void refill(uint stage, uint first_row, uint first_column, uint step) {
  share_tiles(stage);
  fetch_tiles(stage, first_row, first_column, step + STAGES);
}

#define MULTIPLY(stage, first_part, end_part) \
  [[unroll]] for (uint part = first_part; part < end_part; ++part) { \
    const uint start = stage * STAGE_SIZE + part * MATRIX_DEPTH / 8; \
    MatrixA x[MATRICES_DOWN]; \
    [[unroll]] for (uint i = 0; i < MATRICES_DOWN; ++i) { \
      coopMatLoad(x[i], tiles, start + (part_row + i * MATRIX_ROWS) * PITCH, PITCH, BY_ROWS); \
    } \
    [[unroll]] for (uint j = 0; j < MATRICES_ACROSS; ++j) { \
      MatrixB weights; \
      coopMatLoad(weights, tiles, start + (TILE_ROWS + part_column + j * MATRIX_COLUMNS) * PITCH, PITCH, BY_COLUMNS); \
      [[unroll]] for (uint i = 0; i < MATRICES_DOWN; ++i) { \
        sums[i * MATRICES_ACROSS + j] = coopMatMulAdd(x[i], weights, sums[i * MATRICES_ACROSS + j]); \
      } \
    } \
  }

// Finishes the subgroup's strip of MATRIX_ROWS rows. Only aligned tensors are worth the code of several quads at once.
void finish_strip(uint strip, uint first_row, uint first_column) {
  const uint QUADS = MATRIX_ROWS * STRIP_QUADS / SUBGROUP;
  const uint BATCH = (bias_format & residual_format & result_format & WHOLE) == 0 ? 1 : QUADS < 4 ? QUADS : 4;
  [[dont_unroll]] for (uint first = 0; first < QUADS; first += BATCH) {
    Ending endings[BATCH];
    [[unroll]] for (uint k = 0; k < BATCH; ++k) {
      const uint quad = (first + k) * SUBGROUP + gl_SubgroupInvocationID;
      endings[k] = fetch_ending(first_row + quad / STRIP_QUADS, first_column + quad % STRIP_QUADS * 4);
    }
    [[unroll]] for (uint k = 0; k < BATCH; ++k) {
      const uint quad = (first + k) * SUBGROUP + gl_SubgroupInvocationID;
      const uint row = quad / STRIP_QUADS, column = quad % STRIP_QUADS;
      const vec4 sums = uintBitsToFloat(tiles[strip + row * STRIP_PITCH + column]);
      finish(first_row + row, first_column + column * 4, sums, endings[k]);
    }
  }
}

void main() {
  const uint first_row = tile_first_row(), first_column = tile_first_column();
  const uint part_row = gl_SubgroupID / (TILE_COLUMNS / PART_COLUMNS) * PART_ROWS;
  const uint part_column = gl_SubgroupID % (TILE_COLUMNS / PART_COLUMNS) * PART_COLUMNS;
  Sums sums[MATRICES_DOWN * MATRICES_ACROSS];
  [[unroll]] for (uint i = 0; i < MATRICES_DOWN * MATRICES_ACROSS; ++i) sums[i] = Sums(0.0);

  fetch_tiles(0, first_row, first_column, 0);
  if (STAGES == 1) {
    [[dont_unroll]] for (uint step = 0; step < op.inputs / TILE_DEPTH; ++step) {
      refill(0, first_row, first_column, step);
      barrier();
      MULTIPLY(0, 0, PARTS)
      barrier();
    }
  } else {
    fetch_tiles(STAGES - 1, first_row, first_column, 1);
    refill(0, first_row, first_column, 0);
    barrier();
    // Each stage is refilled in the shadow of the other's products.
    [[dont_unroll]] for (uint step = 0; step < op.inputs / TILE_DEPTH; step += 2) {
      MULTIPLY(0, 0, 1)
      refill(STAGES - 1, first_row, first_column, step + 1);
      MULTIPLY(0, 1, PARTS)
      barrier();
      MULTIPLY(1, 0, 1)
      refill(0, first_row, first_column, step + 2);
      MULTIPLY(1, 1, PARTS)
      barrier();
    }
  }

  // The strips move up in turn, so that the loop need not be unrolled to keep them in registers.
  const uint strip = gl_SubgroupID * STRIP_SIZE;
  [[dont_unroll]] for (uint row = 0; row < PART_ROWS; row += MATRIX_ROWS) {
    [[unroll]] for (uint j = 0; j < MATRICES_ACROSS; ++j) {
      coopMatStore(sums[j], tiles, strip + j * MATRIX_COLUMNS / 4, STRIP_PITCH, BY_ROWS);
    }
    [[unroll]] for (uint i = 0; i < (MATRICES_DOWN - 1) * MATRICES_ACROSS; ++i) sums[i] = sums[i + MATRICES_ACROSS];
    sync_subgroup();
    finish_strip(strip, first_row + part_row + row, first_column + part_column);
    sync_subgroup();
  }
}
