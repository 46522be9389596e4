// Launches the row ops. kernels/row_team.cuh explains teams, packs and how threads share a row.
#include <algorithm>

#include "backends/cuda/gemm.h"
#include "backends/cuda/kernels/sequence_arguments.h"
#include "backends/cuda/kernels/shared_memory.h"
#include "backends/cuda/plan.h"
#include "compute/operands.h"
#include "core/error.h"
#include "core/integers.h"

namespace pinna::cuda {
namespace {

// Selects which of a row op's three kernels (see PINNA_ROW_KERNELS) its tensors allow.
struct RowVariant {
  const char* suffix = "_any";
  int64_t pack = 4;

  // The f32 and f16 kernels need every tensor to have that type, and the `lined_up` ones to be aligned at the same
  // columns as the first of them. The `loose` ones may have any alignment.
  RowVariant(std::initializer_list<Tensor> lined_up, std::initializer_list<Tensor> loose = {}) {
    const Tensor& first = *lined_up.begin();
    const auto has_type = [&](const Tensor& tensor) { return !tensor || tensor.type == first.type; };
    const auto lines_up = [&](const Tensor& tensor) {
      const auto apart = [&](int64_t bytes) { return bytes % vector_bytes != 0; };
      return !tensor || (has_type(tensor) && !apart(tensor.offset - first.offset) &&
                         !apart((view_of(tensor).stride - view_of(first).stride) * size_of(first.type)));
    };
    if (first.type == DType::bf16 || !std::ranges::all_of(lined_up, lines_up) || !std::ranges::all_of(loose, has_type))
      return;
    suffix = first.type == DType::f32 ? "_f32" : "_f16";
    pack = vector_bytes / size_of(first.type);
  }
};

// The reductions of layer_norm.cu need static shared memory, for which a block leaves this much room.
constexpr int64_t reduction_shared_bytes = 2048;
// A team needs a thread for each unaligned element at the two ends of a row, of which there are at most 14.
constexpr int64_t min_team = warp_size / 2;

template <class Arguments>
void launch_teams(Plan& plan, const KernelName& name, const RowVariant& variant, Extent block,
                  const Arguments& arguments, int64_t shared_bytes = 0) {
  plan.launch({name.file, name.function + variant.suffix},
              {{ceil_div(arguments.shape.rows, block.y) * arguments.shape.segments}, block, shared_bytes}, arguments);
}

template <class Arguments>
void launch_whole_rows(Plan& plan, const KernelName& name, const RowVariant& variant, const Arguments& arguments,
                       int64_t max_team = Arguments::max_team) {
  const int64_t wanted = ceil_div(arguments.shape.cols / variant.pack, kept_packs);
  const int64_t team = wanted <= min_team ? min_team : std::min<int64_t>(round_up(wanted, warp_size), max_team);
  int64_t stash_bytes = 0;
  if constexpr (std::is_same_v<Arguments, LayerNormArguments>) {
    // All batches but the last, which stays in registers, are stashed in shared memory as far as they fit.
    const int64_t batch_bytes = team * stash_bytes_per_thread(narrow(variant.pack));
    const int64_t fitting = (plan.gpu.tuning.shared_bytes - reduction_shared_bytes) / batch_bytes;
    stash_bytes = std::clamp<int64_t>(ceil_div(wanted, team) - 1, 0, fitting) * batch_bytes;
  }
  launch_teams(plan, name, variant, {team, team <= warp_size ? plan.gpu.tuning.row_ops.block_threads / team : 1},
               arguments, stash_bytes);
}

// An elementwise op has no reduction along the row, so a team may have any size and a long row may have several teams.
// `out` has the columns that the op computes.
void launch_elementwise(Plan& plan, const char* function, const RowVariant& variant, const Tensor& out,
                        ElementwiseArguments arguments) {
  const bool has_singles = !is_aligned(out) || out.cols % variant.pack != 0;
  const int64_t threads =
      std::max(has_singles ? min_team : 1, ceil_div(out.cols / variant.pack, ElementwiseArguments::packs));
  const int64_t team = threads <= ElementwiseArguments::max_team ? threads : plan.gpu.tuning.row_ops.block_threads;
  arguments.shape = {narrow(out.rows), narrow(out.cols), narrow(ceil_div(threads, team))};
  arguments.out = view_of(out);
  launch_teams(plan, {"elementwise", function}, variant,
               {team, std::max<int64_t>(1, plan.gpu.tuning.row_ops.block_threads / team)}, arguments);
}

// The operands of activation(x + y), activation(x * y * scale), activation(x * y + bias) or activation(x * scale).
struct Arithmetic {
  Tensor x;
  Tensor y;
  Tensor bias;
  float scale = 1;
  Activation activation = Activation::none;
  Tensor out;
};

void add_arithmetic(Plan& plan, const char* function, const Arithmetic& op) {
  launch_elementwise(plan, function, RowVariant({op.x, op.out}, {op.y, op.bias}), op.out,
                     {.x = view_of(op.x),
                      .y = view_of(op.y),
                      .y_repeats = divisor_of(op.y.rows > 1 ? op.x.rows / op.y.rows : 1),
                      .bias = view_of(op.bias),
                      .scale = op.scale,
                      .activation = activation_for(plan, op.activation, op.out)});
}

RowShape whole_rows(const Tensor& x) { return {x.rows, narrow(x.cols), 1}; }

void add_reduction(Plan& plan, const char* function, const Tensor& x, const Tensor& out) {
  launch_whole_rows(plan, {"softmax", function}, RowVariant({x}),
                    SoftmaxArguments{whole_rows(x), view_of(x), view_of(out)},
                    plan.gpu.tuning.row_ops.max_reduction_team);
}

}  // namespace

void add_op(Plan& plan, const Add& op) {
  add_arithmetic(plan, "add", {.x = op.x, .y = op.y, .activation = op.activation, .out = op.out});
}

void add_op(Plan& plan, const Multiply& op) {
  add_arithmetic(plan, op.y ? "multiply" : "scale", {.x = op.x, .y = op.y, .scale = op.scale, .out = op.out});
}

void add_op(Plan& plan, const Activate& op) {
  if (op.bias && !op.weight) return add_op(plan, Add{op.x, op.bias, op.form, op.out});
  const char* function = op.bias ? "multiply_add" : op.weight ? "multiply" : "scale";
  add_arithmetic(plan, function, {.x = op.x, .y = op.weight, .bias = op.bias, .activation = op.form, .out = op.out});
}

// If the output overlaps x, a row's result could overwrite input that another block has not read yet, so it goes
// through a workspace.
void add_op(Plan& plan, const Glu& op) {
  const bool in_place = overlap(op.x, op.out);
  const Tensor out = in_place ? plan.workspace(WorkspaceKind::result, op.out.type, op.out.rows, op.out.cols) : op.out;
  launch_elementwise(plan, "glu", RowVariant({out}, {op.x}), out,
                     {.x = view_of(op.x), .activation = activation_for(plan, op.form, out)});
  if (in_place) add_op(plan, Copy{out, op.out});
}

void add_op(Plan& plan, const GluBackward& op) {
  launch_elementwise(plan, "glu_backward", RowVariant({op.d_x}, {op.x, op.d_out}),
                     op.d_x.column_range(0, op.d_out.cols),
                     {.x = view_of(op.x), .y = view_of(op.d_out), .activation = activation_for(plan, op.form, op.d_x)});
}

void add_op(Plan& plan, const LayerNorm& op) {
  if (suits_input_norm(op)) return add_input_norm(plan, op);
  launch_whole_rows(plan, {"layer_norm", op.residual ? "residual_layer_norm" : "layer_norm"},
                    RowVariant({op.x, op.residual, op.sum, op.out}, {op.norm.weight, op.norm.bias}),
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
  launch_whole_rows(plan, {"softmax", op.log ? "log_of_softmax" : "softmax"}, RowVariant({op.x, op.out}),
                    SoftmaxArguments{whole_rows(op.x), view_of(op.x), view_of(op.out), op.scale});
}

void add_op(Plan& plan, const RowMax& op) { add_reduction(plan, "row_max", op.x, op.out); }

void add_op(Plan& plan, const LogSumExp& op) { add_reduction(plan, "log_sum_exp", op.x, op.out); }

void add_op(Plan& plan, const TopK& op) {
  const int64_t team =
      std::min<int64_t>(round_up(ceil_div(op.x.cols, TopKArguments::cols_per_thread), warp_size), max_threads);
  const int64_t teams = team == warp_size ? plan.gpu.tuning.row_ops.block_threads / team : 1;
  plan.launch({"top_k", "top_k"}, {{ceil_div(op.x.rows, teams)}, {team, teams}},
              TopKArguments{view_of(op.x), op.x.rows, narrow(op.x.cols), narrow(op.indices.cols), view_of(op.values),
                            table_of<int32_t>(op.indices)});
}

}  // namespace pinna::cuda
