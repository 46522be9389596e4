// The kernels that bring x into the form that a GEMM or GEMV reads: im2col, a converting copy, and the norm.
#include <algorithm>

#include "backends/cuda/gemm.h"
#include "core/integers.h"

namespace pinna::cuda {
namespace {

// gemm_mma.cu keeps byte offsets within a tile in 32 bits, which limits the stride of x to this many elements.
constexpr int64_t max_input_stride = 1 << 23;

bool is_gemm_input(const GpuWeights& weights, const Tensor& x) {
  if (weights.is_exact()) return x.type == DType::f32;
  return x.type == DType::f16 && x.cols == weights.padded_cols() && is_aligned(x) && x.stride < max_input_stride;
}

}  // namespace

Extent threads_for_row(int64_t count) {
  return {std::min<int64_t>(GemmArguments::f32_threads, round_up(count, warp_size))};
}

void add_im2col(Plan& plan, const Conv1d& op, const Tensor& out) {
  const int64_t pack_size = op.x.cols % 4 == 0 ? 4 : 1;
  plan.launch({"im2col", pack_size == 4 ? "im2col_4" : "im2col_1"},
              {.grid = {out.rows}, .block = threads_for_row(out.cols / pack_size)},
              Im2colArguments{.x = view_of(op.x),
                              .out = view_of(out),
                              .channels = narrow(op.x.cols),
                              .taps = narrow(op.kernel),
                              .stride = narrow(op.stride),
                              .padding = narrow(op.padding),
                              .frames = narrow(op.x.rows / op.batches),
                              .out_frames = narrow(out.rows / op.batches),
                              .out_cols = narrow(out.cols)});
}

// im2col with a single tap is a converting copy.
void add_copy(Plan& plan, const Tensor& from, const Tensor& to) { add_im2col(plan, {.x = from}, to); }

Tensor gemm_input_workspace(Plan& plan, const GpuWeights& weights, int64_t rows) {
  if (weights.is_exact()) return plan.workspace(WorkspaceKind::input, DType::f32, rows, weights.shape.cols);
  return plan.workspace(WorkspaceKind::input, DType::f16, rows, weights.padded_cols());
}

Tensor as_gemm_input(Plan& plan, const GpuWeights& weights, const Tensor& x) {
  if (is_gemm_input(weights, x)) return x;
  Tensor copy = gemm_input_workspace(plan, weights, x.rows);
  add_copy(plan, x, copy);
  return copy;
}

bool has_warp_norm(const Linear& op) {
  return op.norm && !on_gpu(*op.weights).is_exact() && op.x.type == DType::f32 && op.x.cols <= max_warp_norm_cols &&
         op.x.cols % tile_k == 0 && is_aligned(op.x) && is_aligned(op.norm.weight) && is_aligned(op.norm.bias);
}

NormView prefetched_norm(Plan& plan, const Norm& norm) {
  plan.read_before_wait(norm.weight);
  plan.read_before_wait(norm.bias);
  return {view_of(norm.weight), view_of(norm.bias), norm.epsilon};
}

Tensor add_input_norm(Plan& plan, const Linear& op) {
  const int64_t block_rows = plan.gpu.tuning.row_ops.input_norm_rows;
  Tensor out = gemm_input_workspace(plan, on_gpu(*op.weights), op.x.rows);
  plan.launch({"gemm", "norm_gemm_input"},
              {.grid = {ceil_div(out.rows, block_rows)}, .block = {block_rows * warp_size}},
              InputNormArguments{view_of(op.x), prefetched_norm(plan, op.norm), view_of(out), narrow(out.rows),
                                 narrow(out.cols)});
  return out;
}

}  // namespace pinna::cuda
