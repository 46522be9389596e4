// Linear and Conv1d. Operands that a kernel cannot take as they are go through a workspace first.
#include <algorithm>

#include "backends/cuda/product_tiles.h"
#include "core/integers.h"

namespace pinna::cuda {
namespace {

constexpr int64_t block_threads = LinearArguments::general_threads;
constexpr int64_t max_few_rows = 16;
constexpr int64_t fragment_pair_cols = 16;

// For a block that takes `count` items of a row.
Extent row_threads(int64_t count) { return {std::min(block_threads, round_up(count, warp_size))}; }

void add_unfold(Plan& plan, const Conv1d& op, const Tensor& out) {
  const bool in_fours = op.x.cols % 4 == 0;
  plan.launch({"conv1d", in_fours ? "unfold_4" : "unfold_1"},
              {{out.rows}, row_threads(in_fours ? out.cols / 4 : out.cols)},
              UnfoldArguments{view_of(op.x), view_of(out), narrow(op.x.cols), narrow(op.kernel), narrow(op.stride),
                              narrow(op.padding), narrow(op.x.rows / op.batches), narrow(out.rows / op.batches),
                              narrow(out.cols)});
}

bool is_exact(const GpuWeights& weights) { return weights.shape.precision == Precision::exact; }

// What the kernels for these weights take as x.
Tensor input_workspace(Plan& plan, const GpuWeights& weights, int64_t rows) {
  return is_exact(weights) ? plan.workspace(Workspace::input, DType::f32, rows, weights.shape.cols)
                           : plan.workspace(Workspace::input, DType::f16, rows, weights.padded_cols());
}

bool is_usable_input(const GpuWeights& weights, const Tensor& x) {
  if (is_exact(weights)) return x.type == DType::f32;
  constexpr int64_t max_stride = 1 << 23;  // the mma kernels keep a tile's offsets in 32 bits
  return x.type == DType::f16 && x.cols == weights.padded_cols() && is_aligned(x) && x.stride < max_stride;
}

bool has_narrow_norm(const Linear& op) {
  return op.norm && !is_exact(on_gpu(*op.weights)) && op.x.type == DType::f32 && op.x.cols <= max_warp_norm_cols &&
         op.x.cols % depth_step == 0 && is_aligned(op.x) && is_aligned(op.norm.weight) && is_aligned(op.norm.bias);
}

NormView early_norm(Plan& plan, const Norm& norm) {
  return {view_of(plan.early(norm.weight)), view_of(plan.early(norm.bias)), norm.epsilon};
}

// x after its norm, in the form that the kernels take.
Tensor prepare_input(Plan& plan, const Linear& op) {
  const GpuWeights& weights = on_gpu(*op.weights);
  Tensor x = op.x;
  if (has_narrow_norm(op)) {
    constexpr int64_t block_rows = 4;
    x = input_workspace(plan, weights, x.rows);
    plan.launch(
        {"linear", "narrow_norm"}, {{ceil_div(x.rows, block_rows)}, {block_rows * warp_size}},
        NarrowNormArguments{view_of(op.x), early_norm(plan, op.norm), view_of(x), narrow(x.rows), narrow(x.cols)});
  } else if (op.norm) {
    x = plan.workspace(Workspace::normed, DType::f32, x.rows, x.cols);
    add_op(plan, LayerNorm{.x = op.x, .norm = op.norm, .out = x});
  }
  if (is_usable_input(weights, x)) return x;
  Tensor usable = input_workspace(plan, weights, x.rows);
  add_copy(plan, x, usable);
  return usable;
}

WeightsView weights_as_halves(Plan& plan, const GpuWeights& weights) {
  if (weights.view.values.type != Element::int8) return weights.view;
  const Tensor halves = plan.workspace(Workspace::weights, DType::f16, weights.shape.rows, weights.padded_cols());
  const View view{pointer_to(halves), halves.stride, Element::f16};
  plan.launch({"linear", "expand_int8"}, {{halves.rows}, row_threads(halves.cols / 8)},
              ExpandArguments{weights.view, view});
  return {.values = view, .rows = weights.view.rows, .cols = weights.view.cols};
}

Epilogue epilogue_of(const Linear& op) {
  Epilogue epilogue{.rows = narrow(op.x.rows),
                    .cols = narrow(op.weights->shape.rows),
                    .out_cols = narrow(op.out.cols),
                    .residual_rows = narrow(op.residual ? op.residual.rows : op.x.rows),
                    .form = form_of(op.activation, !is_exact(on_gpu(*op.weights))),
                    .bias = view_of(op.bias),
                    .residual = view_of(op.residual),
                    .out = view_of(op.out),
                    .slot_mapping = table_of<KvSlot>(op.to_cache.slot_mapping)};
  if (op.to_cache.cache) epilogue.cache = on_gpu(*op.to_cache.cache).from_layer(op.to_cache.first_layer);
  if (!op.out) epilogue.out.type = epilogue.cache.type;
  return epilogue;
}

// Whether kernels/fragment_epilogue.cuh can do it.
bool is_quick(const Linear& op, const Epilogue& epilogue) {
  const auto is_floats = [](const Tensor& tensor) {
    return !tensor || (tensor.type == DType::f32 && is_aligned(tensor));
  };
  if (epilogue.cols % fragment_pair_cols != 0 || !is_floats(op.bias) || !is_aligned(op.out)) return false;
  if (epilogue.form != Form::none && epilogue.form != Form::rough_erf) return false;
  if (op.to_cache.cache) return epilogue.cache.type == Element::f16 && epilogue.out.type == Element::f16;
  return op.out.type == DType::f16 ? !op.residual : is_floats(op.out) && is_floats(op.residual);
}

void add_many_rows_product(Plan& plan, const Linear& op, const Tensor& x) {
  const Epilogue epilogue = epilogue_of(op);
  const WeightsView weights = weights_as_halves(plan, on_gpu(*op.weights));
  const bool settled = weights.values.data == on_gpu(*op.weights).view.values.data;
  // The copy engine cannot repeat a residual.
  if (is_quick(op, epilogue) && (epilogue.residual_rows == epilogue.rows || plan.gpu.set != KernelSet::hopper)) {
    return add_tiled_product(plan, {view_of(x), weights, epilogue}, settled);
  }

  const Tensor sums =
      plan.workspace(Workspace::result, DType::f32, x.rows, round_up(epilogue.cols, fragment_pair_cols));
  const Epilogue plain{epilogue.rows, narrow(sums.cols), narrow(sums.cols), epilogue.rows};
  LinearArguments product{view_of(x), weights, plain};
  product.epilogue.out = view_of(sums);
  add_tiled_product(plan, product, settled);
  plan.launch({"linear", "finish_sums"}, {{x.rows, ceil_div(epilogue.cols, 4 * block_threads)}, {block_threads}},
              FinishArguments{view_of(sums), epilogue});
}

// The residual may have fewer rows than x, and then repeats.
void add_product(Plan& plan, const Linear& op) {
  const GpuWeights& weights = on_gpu(*op.weights);
  const auto add_few_rows = [&](const Tensor& x, const Norm& norm) {
    if (op.x.rows > max_few_rows) return false;
    plan.early(op.bias);
    plan.early(op.to_cache.slot_mapping);
    return add_few_rows_product(plan, {view_of(x), weights.view, epilogue_of(op)}, early_norm(plan, norm));
  };
  if (has_narrow_norm(op) && add_few_rows(op.x, op.norm)) return;
  const Tensor x = prepare_input(plan, op);
  if (is_exact(weights)) {
    constexpr int64_t tile = LinearArguments::general_tile;
    plan.launch({"linear", "linear"}, {{ceil_div(x.rows, tile), ceil_div(weights.shape.rows, tile)}, {block_threads}},
                LinearArguments{view_of(x), weights.view, epilogue_of(op)});
  } else if (!add_few_rows(x, {})) {
    add_many_rows_product(plan, op, x);
  }
}

}  // namespace

void add_copy(Plan& plan, const Tensor& from, const Tensor& to) { add_unfold(plan, {.x = from}, to); }

void add_op(Plan& plan, const Linear& op) { add_product(plan, op); }

void add_op(Plan& plan, const Conv1d& op) {
  const Tensor windows = input_workspace(plan, on_gpu(*op.weights), op.out.rows);
  add_unfold(plan, op, windows);
  add_product(plan, {.x = windows,
                     .weights = op.weights,
                     .bias = op.bias,
                     .activation = op.activation,
                     .residual = op.residual,
                     .out = op.out});
}

}  // namespace pinna::cuda
