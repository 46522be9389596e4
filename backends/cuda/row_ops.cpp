// The row ops. kernels/row_team.cuh says how threads share a row.
#include <algorithm>

#include "backends/cuda/plan.h"
#include "compute/operands.h"
#include "core/error.h"
#include "core/integers.h"

namespace pinna::cuda {
namespace {

// Elements in a pack.
int64_t pack_size(std::initializer_list<Tensor> tensors) {
  return std::ranges::any_of(tensors, [](const Tensor& tensor) { return tensor && tensor.type == DType::f32; }) ? 4 : 8;
}

// `wanted` threads for each segment of each row.
template <class Arguments>
void launch_teams(Plan& plan, const KernelName& name, int64_t pack, int64_t wanted, const Arguments& arguments) {
  const int64_t small_block = knob("K_RBLOCK", 128);
  const int64_t team = wanted <= warp_size / 2
                           ? warp_size / 2
                           : std::min<int64_t>(round_up(wanted, warp_size), knob("K_RTEAM", max_threads));
  const int64_t teams = team <= warp_size ? small_block / team : 1;
  plan.launch({name.file, concat(name.function, "_", pack)},
              {{ceil_div(arguments.shape.rows, teams) * arguments.shape.segments}, {team, teams}}, arguments);
}

template <class Arguments>
void launch_whole_rows(Plan& plan, const KernelName& name, int64_t pack, const Arguments& arguments) {
  launch_teams(plan, name, pack, ceil_div(arguments.shape.cols / pack, kept_packs), arguments);
}

// Each of `rows` x `cols` results needs only its own column.
void launch_elementwise(Plan& plan, const char* function, int64_t pack, int64_t rows, int64_t cols,
                        ElementwiseArguments arguments) {
  const int64_t segment_threads = knob("K_RSEG", 256);
  const int64_t threads = std::max<int64_t>(1, ceil_div(cols / pack, ElementwiseArguments::packs));
  arguments.shape = {rows, narrow(cols), narrow(ceil_div(threads, segment_threads))};
  launch_teams(plan, {"elementwise", function}, pack, ceil_div(threads, arguments.shape.segments), arguments);
}

Form form_for(const Plan& plan, Activation activation, const Tensor& out) {
  return form_of(activation, plan.precision != Precision::exact && out.type != DType::f32);
}

RowShape whole_rows(const Tensor& x) { return {x.rows, narrow(x.cols), 1}; }

void add_reduction(Plan& plan, const char* function, const Tensor& x, const Tensor& out) {
  launch_whole_rows(plan, {"softmax", function}, pack_size({x}),
                    SoftmaxArguments{whole_rows(x), view_of(x), view_of(out)});
}

}  // namespace

void add_op(Plan& plan, const Add& op) {
  const bool is_bias = op.y.rows == 1;
  launch_elementwise(plan, is_bias ? "bias_gelu" : "add", pack_size({op.x, op.out, is_bias ? Tensor{} : op.y}),
                     op.x.rows, op.x.cols,
                     {.x = view_of(op.x), .y = view_of(op.y), .out = view_of(op.out), .form = Form::none});
}

void add_op(Plan& plan, const Gelu& op) {
  launch_elementwise(
      plan, "bias_gelu", pack_size({op.x, op.out}), op.x.rows, op.x.cols,
      {.x = view_of(op.x), .y = view_of(op.bias), .out = view_of(op.out), .form = form_for(plan, op.form, op.out)});
}

// In place, a row's result would land on an input that another block may not have read.
void add_op(Plan& plan, const Geglu& op) {
  const bool in_place = overlap(op.x, op.out);
  const Tensor out = in_place ? plan.workspace(Workspace::result, op.out.type, op.out.rows, op.out.cols) : op.out;
  launch_elementwise(plan, "geglu", pack_size({op.x, out}), out.rows, out.cols,
                     {.x = view_of(op.x), .out = view_of(out), .form = form_for(plan, op.form, out)});
  if (in_place) add_copy(plan, out, op.out);
}

void add_op(Plan& plan, const GegluBackward& op) {
  launch_elementwise(
      plan, "geglu_backward", pack_size({op.x, op.d_out, op.d_x}), op.d_out.rows, op.d_out.cols,
      {.x = view_of(op.x), .y = view_of(op.d_out), .out = view_of(op.d_x), .form = form_of(op.form, false)});
}

void add_op(Plan& plan, const LayerNorm& op) {
  launch_whole_rows(plan, {"layer_norm", op.residual ? "residual_layer_norm" : "layer_norm"},
                    pack_size({op.x, op.residual, op.sum, op.out}),
                    LayerNormArguments{.shape = whole_rows(op.x),
                                       .x = view_of(op.x),
                                       .residual = view_of(op.residual),
                                       .norm = {view_of(op.norm.weight), view_of(op.norm.bias), op.norm.epsilon},
                                       .sum = view_of(op.sum),
                                       .out = view_of(op.out),
                                       .mean = static_cast<float*>(pointer_to(op.mean)),
                                       .inverse_deviation = static_cast<float*>(pointer_to(op.inverse_deviation))});
}

void add_op(Plan& plan, const Softmax& op) {
  launch_whole_rows(plan, {"softmax", "softmax"}, pack_size({op.x, op.out}),
                    SoftmaxArguments{whole_rows(op.x), view_of(op.x), view_of(op.out), op.scale});
}

void add_op(Plan& plan, const RowMax& op) { add_reduction(plan, "row_max", op.x, op.out); }

void add_op(Plan& plan, const LogSumExp& op) { add_reduction(plan, "log_sum_exp", op.x, op.out); }

}  // namespace pinna::cuda
