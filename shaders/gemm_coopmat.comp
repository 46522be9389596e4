// GEMM on cooperative matrices (tensor cores). A workgroup computes a TILE_M x TILE_N tile from operand tiles in
// shared memory, and each subgroup holds SUBTILE_M x SUBTILE_N accumulators. The next K tile is prefetched into
// registers while the current one is multiplied, and in the f16 GEMM, ggml's int8 weights are dequantised on their way
// to shared memory. x must be f16 or int8, and K a multiple of TILE_K. The kernel is bound by the bandwidth of the L2 cache.
//
// The layout of a cooperative matrix in registers is opaque, so the epilogue stages the accumulators in shared memory,
// MMA_M rows at a time, and reads them back as quads of four consecutive columns.
#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#if INT8
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
#endif
#include "gemm.glsl"
#include "coopmat.glsl"

// Operands move in vectors of 16 bytes.
#if INT8
const uint VECTOR_VALUES = 16, VECTOR_ELEMENTS = 4;
RawVec8 fetch_weight_vector(uint row, uint vector) {
  return RawVec8(weights_16_bytes[weights_index(row, 0) / 4 + vector], uvec4(0));
}
uvec4 decode_weight_vector(RawVec8 raw) { return raw.first; }
vec4 staged_sums(uvec4 words) { return vec4(ivec4(words)); }
#else
const uint VECTOR_VALUES = 8, VECTOR_ELEMENTS = 8;
RawVec8 fetch_weight_vector(uint row, uint vector) { return fetch_weights(row, vector * 8); }
uvec4 decode_weight_vector(RawVec8 raw) {
  if (!QUANTISED) return raw.first;
  const Vec8 vec8 = to_f32(raw);
  return uvec4(pack_quad(F16, vec8.low), pack_quad(F16, vec8.high));
}
vec4 staged_sums(uvec4 words) { return uintBitsToFloat(words); }
#endif

const uint K_VECTORS = TILE_K / VECTOR_VALUES;
// The row pitch, in 16-byte units, is odd so that the rows of a matrix fall in different shared memory banks.
const uint PITCH = K_VECTORS + 1;
const uint TILES_SIZE = (TILE_M + TILE_N) * PITCH;
const uint ROWS_PER_FETCH = THREADS / K_VECTORS;
const uint X_FETCHES = TILE_M / ROWS_PER_FETCH;
const uint WEIGHT_FETCHES = TILE_N / ROWS_PER_FETCH;
const uint MMAS_M = SUBTILE_M / MMA_M;
const uint MMAS_N = SUBTILE_N / MMA_N;
const uint STAGE_QUADS = SUBTILE_N / 4;
const uint STAGE_PITCH = STAGE_QUADS + 2;
const uint STAGE_SIZE = MMA_M * STAGE_PITCH;
const uint ALL_STAGES_SIZE = THREADS / SUBGROUP * STAGE_SIZE;

// The main loop keeps the x tile and then the weight tile here. The epilogue reuses the memory for staging.
shared uvec4 tiles[TILES_SIZE > ALL_STAGES_SIZE ? TILES_SIZE : ALL_STAGES_SIZE];

uvec4 next_x[X_FETCHES];
RawVec8 next_weights[WEIGHT_FETCHES];

void fetch_tiles(uint first_row, uint first_column, uint first_k) {
  const uint weight_rows = op.n / K_SPLITS, split = K_SPLITS == 1 ? 0 : first_column / weight_rows;
  first_column -= split * weight_rows;
  const uint vector = (split * op.k + first_k) / VECTOR_VALUES + thread_index() % K_VECTORS;
  [[unroll]] for (uint i = 0; i < X_FETCHES; ++i) {
    const uint row = min(first_row + i * ROWS_PER_FETCH + thread_index() / K_VECTORS, op.m - 1);
    next_x[i] = x_16_bytes[x_index(row, 0) / VECTOR_ELEMENTS + vector];
  }
  [[unroll]] for (uint i = 0; i < WEIGHT_FETCHES; ++i) {
    const uint column = min(first_column + i * ROWS_PER_FETCH + thread_index() / K_VECTORS, weight_rows - 1);
    next_weights[i] = fetch_weight_vector(column, vector);
  }
}

void store_tiles_to_shared() {
  const uint own = thread_index() / K_VECTORS * PITCH + thread_index() % K_VECTORS;
  [[unroll]] for (uint i = 0; i < X_FETCHES; ++i) tiles[own + i * ROWS_PER_FETCH * PITCH] = next_x[i];
  [[unroll]] for (uint i = 0; i < WEIGHT_FETCHES; ++i) {
    tiles[own + (TILE_M + i * ROWS_PER_FETCH) * PITCH] = decode_weight_vector(next_weights[i]);
  }
}

// Returns where one of the thread's quads lies in the staged rows: x counts quads along a row, and y counts rows.
uvec2 position_in_stage(uint own_quad) {
  const uint quad = own_quad * SUBGROUP + gl_SubgroupInvocationID % SUBGROUP;
  return uvec2(quad % STAGE_QUADS, quad / STAGE_QUADS);
}

// Runs the epilogue on the subgroup's MMA_M staged rows. If all tensors are aligned, a thread loads the inputs of a
// batch of quads before it stores any. Unaligned accesses compile to too much code to unroll, so they go one quad at a
// time.
void run_staged_epilogue(uint stage, uint first_row, uint first_column) {
  const uint QUADS = MMA_M * STAGE_QUADS / SUBGROUP;
  const uint PREFERRED_BATCH = 8;
  const uint BATCH = (bias_format & residual_format & result_format & WHOLE_QUADS) == 0 ? 1
                     : QUADS % PREFERRED_BATCH == 0                                     ? PREFERRED_BATCH
                                                                                        : QUADS;
  [[dont_unroll]] for (uint first = 0; first < QUADS; first += BATCH) {
    vec4 quads[BATCH];
    ivec2 kv_slots[BATCH];
    [[unroll]] for (uint i = 0; i < BATCH; ++i) {
      const uvec2 at = position_in_stage(first + i);
      const EpilogueInputs inputs = load_epilogue_inputs(first_row + at.y, first_column + at.x * 4);
      quads[i] = apply_epilogue(staged_sums(tiles[stage + at.y * STAGE_PITCH + at.x]), inputs);
      kv_slots[i] = inputs.kv_slot;
    }
    [[unroll]] for (uint i = 0; i < BATCH; ++i) {
      const uvec2 at = position_in_stage(first + i);
      store_quad(first_row + at.y, first_column + at.x * 4, quads[i], kv_slots[i]);
    }
  }
}

void main() {
  const uint first_row = tile_first_row(), first_column = tile_first_column();
  const uint subtile_row = gl_SubgroupID / (TILE_N / SUBTILE_N) * SUBTILE_M;
  const uint subtile_column = gl_SubgroupID % (TILE_N / SUBTILE_N) * SUBTILE_N;
  Accumulator accumulators[MMAS_M * MMAS_N];
  [[unroll]] for (uint i = 0; i < MMAS_M * MMAS_N; ++i) accumulators[i] = Accumulator(0);

  fetch_tiles(first_row, first_column, 0);
  [[dont_unroll]] for (uint first_k = 0; first_k < op.k; first_k += TILE_K) {
    store_tiles_to_shared();
    fetch_tiles(first_row, first_column, min(first_k + TILE_K, op.k - TILE_K));
    barrier();
    [[unroll]] for (uint step = 0; step < TILE_K / MMA_K; ++step) {
      const uint vector = step * MMA_K / VECTOR_VALUES;
      MatrixA x[MMAS_M];
      [[unroll]] for (uint i = 0; i < MMAS_M; ++i) {
        coopMatLoad(x[i], tiles, (subtile_row + i * MMA_M) * PITCH + vector, PITCH, ROW_MAJOR);
      }
      [[unroll]] for (uint j = 0; j < MMAS_N; ++j) {
        MatrixB weights;
        coopMatLoad(weights, tiles, (TILE_M + subtile_column + j * MMA_N) * PITCH + vector, PITCH, COLUMN_MAJOR);
        [[unroll]] for (uint i = 0; i < MMAS_M; ++i) {
          accumulators[i * MMAS_N + j] = coopMatMulAdd(x[i], weights, accumulators[i * MMAS_N + j]);
        }
      }
    }
    barrier();
  }

  // The epilogue always stages the first row of accumulator matrices and then shifts the others up. The indices are
  // thus constant, and the accumulators stay in registers although the loop is not unrolled.
  const uint stage = gl_SubgroupID * STAGE_SIZE;
  [[dont_unroll]] for (uint row = 0; row < SUBTILE_M; row += MMA_M) {
    [[unroll]] for (uint j = 0; j < MMAS_N; ++j) {
      coopMatStore(accumulators[j], tiles, stage + j * MMA_N / 4, STAGE_PITCH, ROW_MAJOR);
    }
    [[unroll]] for (uint i = 0; i < (MMAS_M - 1) * MMAS_N; ++i) accumulators[i] = accumulators[i + MMAS_N];
    sync_subgroup();
    run_staged_epilogue(stage, first_row + subtile_row + row, first_column + subtile_column);
    sync_subgroup();
  }
}
