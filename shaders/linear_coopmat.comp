// The product on matrix units. A subgroup sums PART_ROWS x PART_COLUMNS results from f16 tiles in shared memory, while
// the next tiles are on their way to registers; int8 weights are widened between the two. Results pass through shared
// memory in strips, to be finished as quads. Bound by the L2 cache's bandwidth. x is f16, and whole tiles deep.
#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#include "linear.glsl"
#include "coopmat.glsl"

const uint OCTETS = TILE_DEPTH / 8;
const uint PITCH = OCTETS + 1;  // odd, so that a matrix's rows are in different banks
const uint TILES_SIZE = (TILE_ROWS + TILE_COLUMNS) * PITCH;
const uint ROWS_A_FETCH = THREADS / OCTETS;
const uint X_FETCHES = TILE_ROWS / ROWS_A_FETCH;
const uint WEIGHT_FETCHES = TILE_COLUMNS / ROWS_A_FETCH;
const uint MATRICES_DOWN = PART_ROWS / MATRIX_ROWS;
const uint MATRICES_ACROSS = PART_COLUMNS / MATRIX_COLUMNS;
const uint STRIP_QUADS = PART_COLUMNS / 4;
const uint STRIP_PITCH = STRIP_QUADS + 2;
const uint STRIP_SIZE = MATRIX_ROWS * STRIP_PITCH;
const uint STRIPS_SIZE = THREADS / SUBGROUP * STRIP_SIZE;

shared uvec4 tiles[TILES_SIZE > STRIPS_SIZE ? TILES_SIZE : STRIPS_SIZE];

uvec4 next_x[X_FETCHES];
RawOctet next_weights[WEIGHT_FETCHES];

void fetch_tiles(uint first_row, uint first_column, uint depth) {
  const uint octet = thread_index() % OCTETS;
  [[unroll]] for (uint i = 0; i < X_FETCHES; ++i) {
    const uint row = min(first_row + i * ROWS_A_FETCH + thread_index() / OCTETS, op.rows - 1);
    next_x[i] = x_16_bytes[x_index(row, 0) / 8 + octet + depth / 8];
  }
  [[unroll]] for (uint i = 0; i < WEIGHT_FETCHES; ++i) {
    const uint column = min(first_column + i * ROWS_A_FETCH + thread_index() / OCTETS, op.columns - 1);
    next_weights[i] = fetch_weights(column, depth + octet * 8);
  }
}

uvec4 as_halves(RawOctet raw) {
  if (!QUANTISED) return raw.first;
  const Octet octet = widen(raw);
  return uvec4(pack_quad(F16, octet.low), pack_quad(F16, octet.high));
}

void share_tiles() {
  const uint own = thread_index() / OCTETS * PITCH + thread_index() % OCTETS;
  [[unroll]] for (uint i = 0; i < X_FETCHES; ++i) tiles[own + i * ROWS_A_FETCH * PITCH] = next_x[i];
  [[unroll]] for (uint i = 0; i < WEIGHT_FETCHES; ++i) {
    tiles[own + (TILE_ROWS + i * ROWS_A_FETCH) * PITCH] = as_halves(next_weights[i]);
  }
}

// Where one of the thread's quads is: across, then down.
uvec2 place_in_strip(uint own_quad) {
  const uint quad = own_quad * SUBGROUP + gl_SubgroupInvocationID % SUBGROUP;
  return uvec2(quad % STRIP_QUADS, quad / STRIP_QUADS);
}

// Finishes the subgroup's strip of MATRIX_ROWS rows. Only aligned tensors are worth the code of several quads at once.
void finish_strip(uint strip, uint first_row, uint first_column) {
  const uint QUADS = MATRIX_ROWS * STRIP_QUADS / SUBGROUP;
  const uint BATCH = (bias_format & residual_format & result_format & WHOLE) == 0 ? 1 : QUADS % 8 == 0 ? 8 : QUADS;
  [[dont_unroll]] for (uint first = 0; first < QUADS; first += BATCH) {
    vec4 quads[BATCH];
    ivec2 slot_mapping[BATCH];
    [[unroll]] for (uint k = 0; k < BATCH; ++k) {
      const uvec2 at = place_in_strip(first + k);
      const Ending ending = fetch_ending(first_row + at.y, first_column + at.x * 4);
      quads[k] = finished(uintBitsToFloat(tiles[strip + at.y * STRIP_PITCH + at.x]), ending);
      slot_mapping[k] = ending.place;
    }
    [[unroll]] for (uint k = 0; k < BATCH; ++k) {
      const uvec2 at = place_in_strip(first + k);
      store_quad(first_row + at.y, first_column + at.x * 4, quads[k], slot_mapping[k]);
    }
  }
}

void main() {
  const uint first_row = tile_first_row(), first_column = tile_first_column();
  const uint part_row = gl_SubgroupID / (TILE_COLUMNS / PART_COLUMNS) * PART_ROWS;
  const uint part_column = gl_SubgroupID % (TILE_COLUMNS / PART_COLUMNS) * PART_COLUMNS;
  Sums sums[MATRICES_DOWN * MATRICES_ACROSS];
  [[unroll]] for (uint i = 0; i < MATRICES_DOWN * MATRICES_ACROSS; ++i) sums[i] = Sums(0.0);

  fetch_tiles(first_row, first_column, 0);
  [[dont_unroll]] for (uint depth = 0; depth < op.inputs; depth += TILE_DEPTH) {
    share_tiles();
    fetch_tiles(first_row, first_column, min(depth + TILE_DEPTH, op.inputs - TILE_DEPTH));
    barrier();
    [[unroll]] for (uint part = 0; part < TILE_DEPTH / MATRIX_DEPTH; ++part) {
      const uint octet = part * MATRIX_DEPTH / 8;
      MatrixA x[MATRICES_DOWN];
      [[unroll]] for (uint i = 0; i < MATRICES_DOWN; ++i) {
        coopMatLoad(x[i], tiles, (part_row + i * MATRIX_ROWS) * PITCH + octet, PITCH, BY_ROWS);
      }
      [[unroll]] for (uint j = 0; j < MATRICES_ACROSS; ++j) {
        MatrixB weights;
        coopMatLoad(weights, tiles, (TILE_ROWS + part_column + j * MATRIX_COLUMNS) * PITCH + octet, PITCH, BY_COLUMNS);
        [[unroll]] for (uint i = 0; i < MATRICES_DOWN; ++i) {
          sums[i * MATRICES_ACROSS + j] = coopMatMulAdd(x[i], weights, sums[i * MATRICES_ACROSS + j]);
        }
      }
    }
    barrier();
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
