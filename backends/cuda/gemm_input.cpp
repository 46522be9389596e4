// The kernels that bring x into the form that a GEMM or GEMV reads: the norms, and quantisation.
#include <algorithm>

#include "backends/cuda/gemm.h"
#include "core/error.h"
#include "core/integers.h"

namespace pinna::cuda {

Extent threads_for_row(int64_t count) {
  return {std::min<int64_t>(GemmArguments::f32_threads, round_up(count, warp_size))};
}

bool suits_input_norm(const LayerNorm& op) {
  if (!op.approximate || op.residual || op.sum || op.mean || op.inverse_deviation) return false;
  return op.x.cols <= max_warp_norm_cols && can_read(warp_norm_input, op.x) &&
         can_read(warp_norm_input, op.norm.weight) && can_read(warp_norm_input, op.norm.bias) &&
         op.out.type == DType::f16 && is_aligned(op.out);
}

NormView prefetched_norm(Plan& plan, const Norm& norm) {
  plan.read_before_wait(norm.weight);
  plan.read_before_wait(norm.bias);
  return {view_of(norm.weight), view_of(norm.bias), norm.epsilon};
}

void add_input_norm(Plan& plan, const LayerNorm& op) {
  const int64_t block_rows = plan.gpu.tuning.row_ops.input_norm_rows;
  const Tensor& out = op.out;
  plan.launch({"gemm", "norm_gemm_input"},
              {.grid = {ceil_div(out.rows, block_rows)}, .block = {block_rows * warp_size}},
              InputNormArguments{view_of(op.x), prefetched_norm(plan, op.norm), view_of(out), narrow(out.rows),
                                 narrow(out.cols)});
}

void add_op(Plan& plan, const ResidualNorm& op) {
  using Arguments = ResidualNormArguments;
  plan.read_before_wait(op.bias);
  plan.launch({"residual_norm", concat("residual_norm_", op.partials.cols / op.x.cols)},
              {.grid = {op.x.rows}, .block = {round_up(op.x.cols / Arguments::cols_per_thread, warp_size)}},
              Arguments{.x = view_of(op.x),
                        .partials = view_of(op.partials),
                        .bias = view_of(op.bias),
                        .x_norm = prefetched_norm(plan, op.x_norm),
                        .out_norm = prefetched_norm(plan, op.out_norm),
                        .out = view_of(op.out),
                        .cols = narrow(op.x.cols)});
}

int64_t int8_pairs_for(int64_t k) { return round_up(k, rotation_block) / 2; }

void add_quantisation(Plan& plan, const Tensor& x, const Norm& norm, const Int8Operand& out) {
  using Arguments = QuantiseArguments;
  static_assert(Arguments::rotation_block == rotation_block && rotation_block == tile_row_bytes &&
                Arguments::max_block_threads * Arguments::values_per_thread == max_int8_gemm_k);
  const int64_t padded_cols = 2 * out.pairs.cols;
  plan.launch({"quantise", norm ? "norm_and_quantise_rows" : "quantise_rows"},
              {.grid = {x.rows}, .block = {round_up(padded_cols / Arguments::values_per_thread, warp_size)}},
              Arguments{.x = view_of(x),
                        .norm = {view_of(norm.weight), view_of(norm.bias), norm.epsilon},
                        .cols = narrow(x.cols),
                        .padded_cols = narrow(padded_cols),
                        .out = static_cast<int8_t*>(pointer_to(out.pairs)),
                        .scales = static_cast<float*>(pointer_to(out.scales))});
}

}  // namespace pinna::cuda
