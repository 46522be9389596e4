// Attention on NVIDIA's matrices that span a workgroup, for f16 tensors and a positive scale. Weights go from one
// product to the next in registers. Bound by the matrix units and the exponentials.
#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_NV_cooperative_matrix2 : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#include "attention.glsl"

#define Matrix(type, rows, columns, use) coopmat<type, gl_ScopeWorkgroup, rows, columns, gl_MatrixUse##use>
#define Layout tensorLayoutNV<2>
#define ClampedLayout tensorLayoutNV<2, gl_CooperativeMatrixClampModeConstantNV>
#define TRANSPOSED createTensorViewNV(2, false, 1, 0)

// Strides are whole octets, and the masks let the compiler see that, so that it loads 16 bytes at a time.
Layout layout_of(uint rows, uint columns, uint stride) {
  return setTensorLayoutStrideNV(setTensorLayoutDimensionNV(createTensorLayoutNV(2), rows, columns), stride & ~7u, 1);
}

// Loads zeros outside the tensor, and stores nothing there.
ClampedLayout clamped_layout_of(uint rows, uint columns, uint stride) {
  const ClampedLayout empty = createTensorLayoutNV(2, gl_CooperativeMatrixClampModeConstantNV);
  return setTensorLayoutStrideNV(setTensorLayoutDimensionNV(empty, rows, columns & ~7u), stride & ~7u, 1);
}

#define Scores Matrix(float, TILE_QUERIES, TILE_KEYS, Accumulator)
#define Sums Matrix(float, TILE_QUERIES, HEAD_SIZE, Accumulator)

Matrix(float16_t, TILE_QUERIES, HEAD_SIZE, A) queries;
Matrix(float16_t, HEAD_SIZE, TILE_KEYS, B) keys;
Matrix(float16_t, TILE_KEYS, HEAD_SIZE, B) values;
Scores peaks, totals;  // the same in every column
Sums sums;

float larger(const in float a, const in float b) { return max(a, b); }
float added(const in float a, const in float b) { return a + b; }
float either(const in float a, const in float b) { return a; }

float larger_element(const in uint row, const in uint column, const in float a, const in float b) { return max(a, b); }

float weight_of(const in uint row, const in uint column, const in float score, const in float peak) {
  const float scale = op.scale * LOG2_E;
  return exp2(fma(score, scale, -peak * scale));
}

float if_seen(const in uint row, const in uint column, const in float score, const in uint first_query,
              const in uint first_key) {
  return first_key + column <= min(op.keys - 1, first_query + row + op.lookahead) ? score : MINUS_INFINITY;
}

// A matrix that is the same in every column, at the width of the sums.
Sums widened(Scores columns) {
  Sums wide;
  coopMatReduceNV(wide, columns, gl_CooperativeMatrixReduceRowNV, either);
  return wide;
}

Scores weigh(Scores scores) {
  Scores new_peaks, decays, added_totals;
  coopMatReduceNV(new_peaks, scores, gl_CooperativeMatrixReduceRowNV, larger);
  coopMatPerElementNV(new_peaks, new_peaks, larger_element, peaks);
  coopMatPerElementNV(decays, peaks, weight_of, new_peaks);
  coopMatPerElementNV(scores, scores, weight_of, new_peaks);
  coopMatReduceNV(added_totals, scores, gl_CooperativeMatrixReduceRowNV, added);
  peaks = new_peaks;
  totals = totals * decays + added_totals;
  sums *= widened(decays);
  return scores;
}

#define TAKE_KEYS(layout_of, hides)                                                                                \
  coopMatLoadTensorNV(                                                                                             \
      keys, k_16_bytes, k_index(key_row(tile, 0), tile.first_column) / 8,                                          \
      sliceTensorLayoutNV(layout_of(op.keys, HEAD_SIZE, op.views[1].stride), first_key, TILE_KEYS, 0, HEAD_SIZE),  \
      TRANSPOSED);                                                                                                 \
  Scores scores = coopMatMulAdd(queries, keys, Scores(0.0));                                                       \
  if (hides) coopMatPerElementNV(scores, scores, if_seen, tile.first_query, first_key);                            \
  scores = weigh(scores);                                                                                          \
  coopMatLoadTensorNV(                                                                                             \
      values, v_16_bytes, v_index(key_row(tile, 0), tile.first_column) / 8,                                        \
      sliceTensorLayoutNV(layout_of(op.keys, HEAD_SIZE, op.views[2].stride), first_key, TILE_KEYS, 0, HEAD_SIZE)); \
  sums = coopMatMulAdd(Matrix(float16_t, TILE_QUERIES, TILE_KEYS, A)(scores), values, sums)

void main() {
  const Tile tile = own_tile();
  const uint own_queries = op.queries - tile.first_query;
  coopMatLoadTensorNV(queries, q_16_bytes, q_index(query_row(tile, 0), tile.first_column) / 8,
                      sliceTensorLayoutNV(clamped_layout_of(own_queries, HEAD_SIZE, op.views[0].stride), 0,
                                          TILE_QUERIES, 0, HEAD_SIZE));
  peaks = Scores(-1e30);
  totals = Scores(0.0);
  sums = Sums(0.0);
  uint first_key = 0;
  // First the tiles of which every query sees every key, without any checks.
  [[dont_unroll]] for (; first_key + TILE_KEYS - 1 <= last_key_of(tile, 0); first_key += TILE_KEYS) {
    TAKE_KEYS(layout_of, false);
  }
  [[dont_unroll]] for (; first_key < tile.key_end; first_key += TILE_KEYS) { TAKE_KEYS(clamped_layout_of, true); }
  coopMatStoreTensorNV(Matrix(float16_t, TILE_QUERIES, HEAD_SIZE, Accumulator)(sums / widened(totals)), result_16_bytes,
                       result_index(query_row(tile, 0), tile.first_column) / 8,
                       sliceTensorLayoutNV(clamped_layout_of(own_queries, HEAD_SIZE, op.views[3].stride), 0,
                                           TILE_QUERIES, 0, HEAD_SIZE));
}
