// Launches Attention. `exact` has an f32 kernel. The other precisions run on the tensor cores, on aligned f16 copies of
// any other operands: the commonest heads and options have kernels of their own, and the rest take the general one.
#include <algorithm>

#include "backends/cuda/kernels/shared_memory.h"
#include "backends/cuda/plan.h"
#include "backends/cuda/tensor_map.h"
#include "core/error.h"
#include "core/integers.h"

namespace pinna::cuda {
namespace {

Extent attention_grid(const Attention& op, int64_t block_queries) {
  return {op.batches * ceil_div(op.q.rows / op.batches, block_queries), op.heads};
}

// Returns the number of warpgroups in a block that minimises the estimated time; ties go to the fewer. The blocks run
// in waves of one for each SM, and a block costs one unit for each warpgroup and one more for its fixed work.
int64_t best_warpgroups(const Gpu& gpu, const Attention& op, int64_t most) {
  const auto cost = [&](int64_t warpgroups) {
    const Extent grid = attention_grid(op, warpgroups * warpgroup_rows);
    return ceil_div(grid.x * grid.y, gpu.multiprocessors) * (warpgroups + 1);
  };
  int64_t best = 1;
  for (int64_t count = 2; count <= most; ++count) {
    if (cost(count) < cost(best)) best = count;
  }
  return best;
}

void add_hopper_attention(Plan& plan, const Attention& op, const AttentionArguments& shape) {
  using Arguments = HopperAttentionArguments;
  const int64_t warpgroups = best_warpgroups(plan.gpu, op, Arguments::max_warpgroups);
  const auto map = [&](const View& view) {
    return make_tensor_map(plan.gpu, view, {op.batches, shape.keys, op.q.cols}, {.rows = Arguments::tile_keys});
  };
  const Extent grid{ceil_div(shape.queries, warpgroups * warpgroup_rows), op.heads, op.batches};
  plan.launch({"attention_hopper", "attention_hopper"},
              {grid, {warpgroups * warpgroup_size}, sizeof(HopperAttentionMemory<uint64_t>)},
              Arguments{map(shape.k), map(shape.v), shape});
}

bool suits_relative_attention(const Gpu& gpu, const Attention& op) {
  const bool has_only_positions = op.positions && !op.causal && !op.first_keys && !op.bias && !op.window;
  return gpu.set == KernelSet::hopper && has_only_positions && op.scale > 0 && op.batches <= max_grid_height &&
         op.q.cols / op.heads == RelativeAttentionArguments::head_size;
}

// If there are SMs to spare, two blocks split the keys of each warpgroup's queries.
void add_relative_attention(Plan& plan, const Attention& op, const AttentionArguments& shape) {
  using Arguments = RelativeAttentionArguments;
  const int64_t warpgroups = best_warpgroups(plan.gpu, op, Arguments::max_warpgroups);
  const int64_t query_tiles = ceil_div(shape.queries, warpgroups * warpgroup_rows);
  const bool has_spare_sms = 2 * query_tiles * op.heads * op.batches <= plan.gpu.multiprocessors;
  const int splits = warpgroups == 1 && has_spare_sms && shape.keys > Arguments::tile_rows ? 2 : 1;
  const auto map = [&](const Tensor& tensor, int64_t sequences, int64_t box_rows) {
    return make_tensor_map(plan.gpu, view_of(tensor), {sequences, narrow(tensor.rows / sequences), tensor.cols},
                           {.rows = box_rows});
  };
  plan.read_before_wait(op.positions);
  plan.read_before_wait(op.position_bias);
  plan.launch({"attention_relative", "attention_relative"},
              {.grid = {query_tiles * splits, op.heads, op.batches},
               .block = {warpgroups * warpgroup_size},
               .shared_bytes = sizeof(RelativeAttentionMemory<uint64_t>),
               .cluster = splits},
              Arguments{.k = map(op.k, op.batches, Arguments::tile_rows),
                        .v = map(op.v, op.batches, Arguments::tile_rows),
                        .positions = map(op.positions, 1, Arguments::tile_rows),
                        .out = map(op.out, op.batches, mma_m),
                        .shape = shape,
                        .position_bias = static_cast<const float*>(pointer_to(op.position_bias)),
                        .splits = splits});
}

AttentionArguments shape_of(const Plan& plan, const Attention& op) {
  const int32_t queries = narrow(op.q.rows / op.batches);
  const int32_t keys = narrow(op.k.rows / op.batches);
  // The kernels add a query's index to a count of keys in 32 bits, so the sum must pass the limit check too.
  narrow(int64_t{queries} + keys);
  return {view_of(op.q),
          view_of(op.k),
          view_of(op.v),
          view_of(op.out),
          queries,
          keys,
          narrow(op.q.cols / op.heads),
          op.causal ? keys - queries : keys,
          op.scale,
          frame_counts_of(plan, op.lengths)};
}

GeneralAttentionArguments general_arguments(const Plan& plan, const Attention& op) {
  const AttentionArguments shape = shape_of(plan, op);
  narrow(std::max({op.q.rows, op.k.rows, op.bias.rows, op.positions.rows}));
  const AttentionWindow window = op.window.value_or(AttentionWindow{.chunk = 0});
  return {.shape = shape,
          .first_keys = frame_counts_of(plan, op.first_keys),
          .bias = view_of(op.bias),
          .bias_head_rows = op.bias.rows > shape.queries ? shape.queries : 0,
          .positions = view_of(op.positions),
          .position_bias = static_cast<const float*>(pointer_to(op.position_bias)),
          .window_before = static_cast<int32_t>(window.before),
          .window_after = static_cast<int32_t>(window.after),
          .window_chunk = static_cast<int32_t>(window.chunk)};
}

// A block with more queries reads K and V less often. But if all the blocks can run at once, each takes as few queries
// as allows that, and its other warps split the keys.
void add_general_attention(Plan& plan, const Attention& op) {
  using Arguments = GeneralAttentionArguments;
  const Arguments arguments = general_arguments(plan, op);
  const auto fits_one_wave = [&](int64_t warps) {
    const Extent grid = attention_grid(op, warps * mma_m);
    return grid.x * grid.y <= plan.gpu.multiprocessors;
  };
  int warps = 1;
  while (warps < Arguments::max_split_warps && warps * mma_m < arguments.shape.queries && !fits_one_wave(warps))
    ++warps;
  const GeneralAttentionMemory memory{arguments.shape.head_size <= head_size ? head_size : Arguments::max_head_size,
                                      warps, static_cast<bool>(op.positions)};
  const int64_t most_splits = std::min<int64_t>({Arguments::max_splits, Arguments::max_warps / warps,
                                                 plan.gpu.tuning.shared_bytes / memory.split_bytes(),
                                                 ceil_div(arguments.shape.keys, Arguments::tile_keys)});
  const int64_t splits = fits_one_wave(warps) ? std::max<int64_t>(most_splits, 1) : 1;
  plan.launch(
      {"attention_general", concat("attention_", memory.padded_head_size, op.positions ? "_with_positions" : "")},
      {attention_grid(op, warps * mma_m), {warps * warp_size, splits}, splits * memory.split_bytes()}, arguments);
}

void add_tensor_core_attention(Plan& plan, const Attention& op) {
  if (suits_relative_attention(plan.gpu, op)) return add_relative_attention(plan, op, shape_of(plan, op));
  if (op.q.cols / op.heads != head_size || op.scale <= 0 || op.first_keys || op.bias || op.positions || op.window)
    return add_general_attention(plan, op);
  if (plan.gpu.set == KernelSet::hopper && !op.causal && op.batches <= max_grid_height)
    return add_hopper_attention(plan, op, shape_of(plan, op));
  constexpr int64_t queries = AttentionArguments::mma_queries;
  plan.launch({"attention_mma", "attention_mma"}, {attention_grid(op, queries), {queries}}, shape_of(plan, op));
}

// Replaces each input that the tensor-core kernels cannot read with a copy in a workspace.
void copy_unreadable_inputs(Plan& plan, Attention& op) {
  std::vector<Tensor*> inputs{&op.q, &op.k, &op.v, &op.positions};
  std::erase_if(inputs, [](const Tensor* input) { return !*input || is_aligned_halves(*input); });
  if (inputs.empty()) return;
  int64_t rows = 0;
  for (const Tensor* input : inputs) rows += input->rows;
  const Tensor copies = plan.workspace(WorkspaceKind::input, DType::f16, rows, op.q.cols);
  for (Tensor* input : inputs) {
    rows -= input->rows;
    const Tensor copy = copies.row_range(rows, input->rows);
    add_op(plan, Copy{*input, copy});
    *input = copy;
  }
}

}  // namespace

void add_op(Plan& plan, const Attention& op) {
  using Arguments = GeneralAttentionArguments;
  if (plan.precision == Precision::exact) {
    return plan.launch({"attention", "attention"},
                       {attention_grid(op, Arguments::f32_queries), {Arguments::f32_threads}, sizeof(AttentionTiles)},
                       general_arguments(plan, op));
  }
  Attention in_halves = op;
  copy_unreadable_inputs(plan, in_halves);
  if (is_aligned_halves(op.out)) return add_tensor_core_attention(plan, in_halves);
  in_halves.out = plan.workspace(WorkspaceKind::result, DType::f16, op.out.rows, op.out.cols);
  add_tensor_core_attention(plan, in_halves);
  add_op(plan, Copy{in_halves.out, op.out});
}

}  // namespace pinna::cuda
