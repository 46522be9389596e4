// Declarations and the epilogue that the GEMM and GEMV kernels share. They compute
//   result[M, N] = activation(x[M, K] * weights[N, K]^T + bias) + residual
// and can write trailing columns straight into the KV cache. A quad is four consecutive elements of a row.
//
// If INT8 is 1, x and the weights come from quantise.comp, with four values in each word. A row of x is followed by its
// scale, and `scales` has one for each row of the weights.

#include "common.glsl"
#include "tensor.glsl"
#include "activation.glsl"
#include "kv_cache.glsl"

layout(constant_id = 20) const uint ACTIVATION = NO_ACTIVATION;
// A workgroup computes a TILE_M x TILE_N tile of the result, and advances along K by TILE_K at a time.
layout(constant_id = 21) const uint TILE_M = 64;
layout(constant_id = 22) const uint TILE_N = 64;
layout(constant_id = 23) const uint TILE_K = 64;
// One thread (gemm.comp) or one subgroup (gemm_coopmat.comp) accumulates SUBTILE_M x SUBTILE_N results of the tile.
layout(constant_id = 24) const uint SUBTILE_M = 16;
layout(constant_id = 25) const uint SUBTILE_N = 16;
// These give the shape of one cooperative matrix multiply-accumulate.
layout(constant_id = 26) const uint MMA_M = 16;
layout(constant_id = 27) const uint MMA_N = 16;
layout(constant_id = 28) const uint MMA_K = 16;
// If this is true, gemm.comp sums each K tile by itself before adding it to the total. That takes twice the registers,
// and leaves a quarter of the rounding error when K is in the thousands.
layout(constant_id = 29) const bool SUMS_BY_TILE = false;
// Only gemm_coopmat.comp can split K. The result then has the weights' rows as its columns once for each split, `k` is
// the length of one split, and a tile lies within one.
layout(constant_id = 30) const uint K_SPLITS = 1;

layout(push_constant) uniform Parameters {
  STANDARD_PARAMETERS(10);
  uint m;
  uint k;
  uint n;
  // The first `result_columns` of the N columns go to `result`, and the rest to the KV cache.
  uint result_columns;
  // The first column for the KV cache goes to this column (head * HEAD_SIZE + element) of the first bound plane.
  uint first_cache_column;
  uint cache_heads;
  uint cache_positions;
  float epsilon;
} op;

INPUT(0, x)
INPUT(1, norm_weight)
INPUT(2, norm_bias)
INPUT(3, weights)
INPUT(4, scales)
INPUT(5, bias)
INPUT(6, residual)
OUTPUT(7, result)
// Each row of this binding is one plane of the KV cache (kv_cache.glsl).
OUTPUT(8, cache)
TABLE(9, slot_mapping, readonly)

#include "weights.glsl"

// Everything that the epilogue reads for one quad of results. Loading it is a separate step so that it can be issued
// early.
struct EpilogueInputs {
  vec4 scale;
  vec4 bias;
  vec4 residual;
  // x is the row's KV cache slot, which is negative for an idle row, and y is its position.
  ivec2 kv_slot;
};

EpilogueInputs load_epilogue_inputs(uint row, uint column) {
  row = min(row, op.m - 1);
#if INT8
  const vec4 scale = scales_load4(0, column, op.n) * uintBitsToFloat(x_words[x_index(row, op.k / 4)]);
#else
  const vec4 scale = vec4(1);
#endif
  return EpilogueInputs(scale, bias_load4(0, column, op.n), residual_load4(row, column, op.n),
                        cache_format == ABSENT ? ivec2(0) : ivec2(slot_mapping_int(row, 0), slot_mapping_int(row, 1)));
}

vec4 apply_epilogue(vec4 accumulators, EpilogueInputs inputs) {
  return activate(ACTIVATION, accumulators * inputs.scale + inputs.bias) + inputs.residual;
}

void store_quad(uint row, uint column, vec4 quad, ivec2 kv_slot) {
  if (row >= op.m || column >= op.n) return;
  if (cache_format == ABSENT || result_format != ABSENT && column < op.result_columns) {
    result_store4(row, column, op.result_columns, quad);
  } else if (kv_slot.x >= 0) {
    const uint cache_column = column - op.result_columns + op.first_cache_column;
    const uint plane = cache_column / HEAD_SIZE / op.cache_heads;
    const uint head = cache_column / HEAD_SIZE - plane * op.cache_heads;
    const uint key = (kv_slot.x * op.cache_heads + head) * op.cache_positions + kv_slot.y;
    cache_store4(plane, key * HEAD_SIZE + cache_column % HEAD_SIZE, op.views[8].stride, quad);
  }
}

void run_epilogue(uint row, uint column, vec4 accumulators, EpilogueInputs inputs) {
  store_quad(row, column, apply_epilogue(accumulators, inputs), inputs.kv_slot);
}

// Consecutive workgroups step along M, so they read the same tile of weights and find it in the L2 cache.
uint tile_first_row() { return group_index() % ceil_div(op.m, TILE_M) * TILE_M; }
uint tile_first_column() { return group_index() / ceil_div(op.m, TILE_M) * TILE_N; }
