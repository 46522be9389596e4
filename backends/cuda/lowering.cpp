// Lowers Linear and Conv1d to the steps of gemm.h. A convolution becomes im2col and a Linear, a norm is either fused or
// runs first, and the number of rows decides between GEMV and GEMM.
#include "backends/cuda/gemm.h"

namespace pinna::cuda {
namespace {

bool runs_as_gemv(const Gpu& gpu, const Linear& op) {
  return op.x.rows <= gpu.tuning.gemv.max_rows && gemv_supports(gpu, op);
}

// Runs the op's norm as a kernel of its own, and returns the normalised x.
Tensor add_separate_norm(Plan& plan, const Linear& op) {
  if (has_warp_norm(op)) return add_input_norm(plan, op);
  Tensor normed = plan.workspace(WorkspaceKind::normed, DType::f32, op.x.rows, op.x.cols);
  add_op(plan, LayerNorm{.x = op.x, .norm = op.norm, .out = normed});
  return normed;
}

}  // namespace

void add_op(Plan& plan, const Linear& op) {
  if (op.norm && runs_as_gemv(plan.gpu, op)) return add_gemv(plan, op);
  Linear plain = op;
  plain.x = as_gemm_input(plan, on_gpu(*op.weights), op.norm ? add_separate_norm(plan, op) : op.x);
  plain.norm = {};
  if (runs_as_gemv(plan.gpu, plain)) return add_gemv(plan, plain);
  add_gemm(plan, plain);
}

void add_op(Plan& plan, const Conv1d& op) {
  const Tensor windows = gemm_input_workspace(plan, on_gpu(*op.weights), op.out.rows);
  add_im2col(plan, op, windows);
  add_op(plan, Linear{.x = windows,
                      .weights = op.weights,
                      .bias = op.bias,
                      .activation = op.activation,
                      .residual = op.residual,
                      .out = op.out});
}

}  // namespace pinna::cuda
