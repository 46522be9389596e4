// Flash attention on the workgroup-scope matrices of VK_NV_cooperative_matrix2, for f16 tensors and a positive scale.
// One matrix holds a whole TILE_QUERIES x TILE_KEYS tile of scores, and the probabilities pass from Q K^T to P V in
// registers. Of the op's limits, it takes only `causal` and `lengths`, and it takes no bias. The kernel is bound by the
// tensor cores and by the exponentials.
#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_NV_cooperative_matrix2 : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#include "attention.glsl"

#define Matrix(type, rows, columns, use) coopmat<type, gl_ScopeWorkgroup, rows, columns, gl_MatrixUse##use>
#define Layout tensorLayoutNV<2>
#define ClampedLayout tensorLayoutNV<2, gl_CooperativeMatrixClampModeConstantNV>
#define TRANSPOSED createTensorViewNV(2, false, 1, 0)

// The host guarantees that strides are multiples of eight elements. Masking their low bits proves that to the compiler,
// which then loads 16 bytes at a time.
Layout layout_of(uint rows, uint columns, uint stride) {
  return setTensorLayoutStrideNV(setTensorLayoutDimensionNV(createTensorLayoutNV(2), rows, columns), stride & ~7u, 1);
}

// With this layout, loads outside the tensor return zeros and stores there are dropped.
ClampedLayout clamped_layout_of(uint rows, uint columns, uint stride) {
  const ClampedLayout empty = createTensorLayoutNV(2, gl_CooperativeMatrixClampModeConstantNV);
  return setTensorLayoutStrideNV(setTensorLayoutDimensionNV(empty, rows, columns & ~7u), stride & ~7u, 1);
}

// The running maximum starts below any score, but far enough from f32's limit that scaling it does not overflow.
const float INITIAL_MAX = -1e30;

#define Scores Matrix(float, TILE_QUERIES, TILE_KEYS, Accumulator)
#define Outputs Matrix(float, TILE_QUERIES, HEAD_SIZE, Accumulator)

Matrix(float16_t, TILE_QUERIES, HEAD_SIZE, A) queries;
Matrix(float16_t, HEAD_SIZE, TILE_KEYS, B) keys;
Matrix(float16_t, TILE_KEYS, HEAD_SIZE, B) values;
// The online softmax's maximum and sum have one value per query, repeated in every column.
Scores row_max, row_sum;
Outputs accumulators;

float larger(const in float a, const in float b) { return max(a, b); }
float added(const in float a, const in float b) { return a + b; }
float either(const in float a, const in float b) { return a; }

float larger_element(const in uint row, const in uint column, const in float a, const in float b) { return max(a, b); }

float probability_of(const in uint row, const in uint column, const in float score, const in float maximum) {
  const float scale = op.scale * LOG2_E;
  return exp2(fma(score, scale, -maximum * scale));
}

float apply_mask(const in uint row, const in uint column, const in float score, const in uint first_query,
                 const in uint first_key, const in uint real_end) {
  return first_key + column < min(real_end, first_query + row + op.lookahead + 1) ? score : MINUS_INFINITY;
}

// Broadcasts a matrix that has one value per row from the width of the scores to the width of the accumulators.
Outputs broadcast_rows(Scores columns) {
  Outputs wide;
  coopMatReduceNV(wide, columns, gl_CooperativeMatrixReduceRowNV, either);
  return wide;
}

// Runs one step of the online softmax, and returns the tile's unnormalised probabilities.
Scores update_softmax(Scores scores) {
  Scores new_max, rescale, tile_sum;
  coopMatReduceNV(new_max, scores, gl_CooperativeMatrixReduceRowNV, larger);
  coopMatPerElementNV(new_max, new_max, larger_element, row_max);
  coopMatPerElementNV(rescale, row_max, probability_of, new_max);
  coopMatPerElementNV(scores, scores, probability_of, new_max);
  coopMatReduceNV(tile_sum, scores, gl_CooperativeMatrixReduceRowNV, added);
  row_max = new_max;
  row_sum = row_sum * rescale + tile_sum;
  accumulators *= broadcast_rows(rescale);
  return scores;
}

#define KEY_SLICE(layout_of, stride) \
  sliceTensorLayoutNV(layout_of(tile.real_end, HEAD_SIZE, stride), first_key, TILE_KEYS, 0, HEAD_SIZE)

// This attends to one tile of keys. It is a macro because the clamped and unclamped layouts are different types.
#define ATTEND_TO_TILE(layout_of, masked)                                                                  \
  coopMatLoadTensorNV(keys, k_16_bytes, k_index(key_row(tile, 0), first_column_of(tile)) / 8,              \
                      KEY_SLICE(layout_of, op.views[1].stride), TRANSPOSED);                               \
  Scores scores = coopMatMulAdd(queries, keys, Scores(0.0));                                               \
  if (masked) coopMatPerElementNV(scores, scores, apply_mask, tile.first_query, first_key, tile.real_end); \
  scores = update_softmax(scores);                                                                         \
  coopMatLoadTensorNV(values, v_16_bytes, v_index(key_row(tile, 0), first_column_of(tile)) / 8,            \
                      KEY_SLICE(layout_of, op.views[2].stride));                                           \
  accumulators = coopMatMulAdd(Matrix(float16_t, TILE_QUERIES, TILE_KEYS, A)(scores), values, accumulators)

void main() {
  const Tile tile = own_tile();
  const uint own_queries = op.queries - tile.first_query;
  coopMatLoadTensorNV(queries, q_16_bytes, q_index(query_row(tile, 0), first_column_of(tile)) / 8,
                      sliceTensorLayoutNV(clamped_layout_of(own_queries, HEAD_SIZE, op.views[0].stride), 0,
                                          TILE_QUERIES, 0, HEAD_SIZE));
  row_max = Scores(INITIAL_MAX);
  // The first key scales this sum to 0. Without any key, it makes the result 0 / 1.
  row_sum = Scores(1.0);
  accumulators = Outputs(0.0);
  uint first_key = 0;
  // The first loop takes the key tiles that every query sees in full, without masks or bounds checks. The second takes
  // the rest.
  [[dont_unroll]] for (; sees_all(tile, first_key); first_key += TILE_KEYS) {
    ATTEND_TO_TILE(layout_of, false);
  }
  [[dont_unroll]] for (; first_key < tile.key_end; first_key += TILE_KEYS) { ATTEND_TO_TILE(clamped_layout_of, true); }
  coopMatStoreTensorNV(Matrix(float16_t, TILE_QUERIES, HEAD_SIZE, Accumulator)(accumulators / broadcast_rows(row_sum)),
                       result_16_bytes, result_index(query_row(tile, 0), first_column_of(tile)) / 8,
                       sliceTensorLayoutNV(clamped_layout_of(own_queries, HEAD_SIZE, op.views[3].stride), 0,
                                           TILE_QUERIES, 0, HEAD_SIZE));
}
