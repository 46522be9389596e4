// The product on NVIDIA's workgroup matrices, for f16 operands and whole octets throughout. The last row of tiles is
// moved up to end with the tensor, so that no load needs a bounds check. Bound by the matrix units.
#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_NV_cooperative_matrix2 : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#include "linear.glsl"
#include "workgroup_matrices.glsl"

#define Sums Matrix(float, TILE_ROWS, TILE_COLUMNS, Accumulator)

float activate_element(const in uint row, const in uint column, const in float sum) { return activate(ACTIVATION, sum); }

void main() {
  const uint own_row = tile_first_row(), first_column = tile_first_column();
  const uint first_row = min(own_row, op.rows - TILE_ROWS);
  const Layout x_layout = layout_of(op.rows, op.inputs, op.views[0].stride);
  const Layout weights_layout = layout_of(op.columns, op.inputs, op.views[3].stride);

  Sums sums = Sums(0.0);
  [[dont_unroll]] for (uint start = 0; start < op.inputs; start += STAGES * TILE_DEPTH) {
    [[unroll]] for (uint stage = 0; stage < STAGES; ++stage) {
      const uint depth = (start & ~7u) + stage * TILE_DEPTH;
      Matrix(float16_t, TILE_ROWS, TILE_DEPTH, A) x;
      Matrix(float16_t, TILE_DEPTH, TILE_COLUMNS, B) weights;
      coopMatLoadTensorNV(x, x_16_bytes, x_index(0, 0) / 8, sliceTensorLayoutNV(x_layout, first_row, TILE_ROWS, depth, TILE_DEPTH));
      coopMatLoadTensorNV(weights, weights_16_bytes, weights_index(0, 0) / 8,
                          sliceTensorLayoutNV(weights_layout, first_column, TILE_COLUMNS, depth, TILE_DEPTH), TRANSPOSED);
      sums = coopMatMulAdd(x, weights, sums);
    }
  }

  Sums addend;
  if (bias_format != ABSENT) {
    coopMatLoad(addend, bias_16_bytes, bias_index(0, first_column) / 4, 0, gl_CooperativeMatrixLayoutRowMajor);
    sums += addend;
  }
  if (ACTIVATION != NO_ACTIVATION) coopMatPerElementNV(sums, sums, activate_element);
  if (residual_format != ABSENT) {
    coopMatLoadTensorNV(addend, residual_16_bytes, residual_index(0, 0) / 4,
                        sliceTensorLayoutNV(layout_of(op.rows, op.columns, op.views[6].stride), first_row, TILE_ROWS, first_column, TILE_COLUMNS));
    sums += addend;
  }
  // Rows above `own_row` are another workgroup's.
  const ClampedLayout own = sliceTensorLayoutNV(clamped_layout_of(op.rows - own_row, op.columns, op.views[7].stride),
                                                first_row - own_row, TILE_ROWS, first_column, TILE_COLUMNS);
  if (is_16_bit(result_format)) {
    coopMatStoreTensorNV(Matrix(float16_t, TILE_ROWS, TILE_COLUMNS, Accumulator)(sums), result_16_bytes, result_index(own_row, 0) / 8, own);
  } else {
    coopMatStoreTensorNV(sums, result_16_bytes, result_index(own_row, 0) / 4, own);
  }
}
