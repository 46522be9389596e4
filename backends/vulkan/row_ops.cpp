#include <algorithm>
#include <bit>

#include "backends/vulkan/ops.h"
#include "core/integers.h"
#include "vulkan_generated/kernels.h"

namespace pinna::vulkan {
namespace {

// As in elementwise.comp and softmax.comp.
enum ElementwiseMode { sum_mode, gated_mode, gated_backward_mode };
enum SoftmaxMode { softmax_mode, maximum_mode, log_sum_exp_mode };

// Quads follow the alignment of an unaligned result, which can take one more for a row.
int64_t quads_of(int64_t cols, bool shifted) { return ceil_div(cols + (shifted ? 3 : 0), 4); }

// The same row for every row of `like`.
Tensor repeated(Tensor row, const Tensor& like) {
  if (row && row.rows != like.rows) {
    row.rows = like.rows;
    row.stride = 0;
  }
  return row;
}

void record_elementwise(Recorder& recorder, ElementwiseMode mode, Activation activation,
                        const ElementwiseKernel::Bindings& all) {
  constexpr int64_t own_quads = 4;
  for (const RowRun run : recorder.split_rows({all.result, all.x, all.y, all.d_out, all.d_up})) {
    const Tensor result = run.of(all.result);
    const bool shifted = !is_aligned(result, 4);
    const int64_t row_quads = quads_of(result.cols, shifted);
    Grid grid = recorder.grid_for(ceil_div(run.count * row_quads, own_quads));
    grid.shifts_quads = shifted;
    recorder.dispatch(elementwise_shader,
                      {.bindings = {run.of(all.x), run.of(all.y), run.of(all.d_out), result, run.of(all.d_up)},
                       .constants = {.mode = mode, .activation = static_cast<int>(activation), .quads = own_quads},
                       .parameters = {.rows = run.count, .columns = result.cols, .row_quads = row_quads}},
                      grid);
  }
}

Tensor half_of(const Tensor& tensor, int64_t half) {
  return tensor.column_range(half * tensor.cols / 2, tensor.cols / 2);
}

// The constants of row_walk.glsl.
struct RowWalk {
  int64_t lanes;
  int64_t quads;
  bool one_round;
  Grid grid;
};

RowWalk plan_walk(const Recorder& recorder, const Tensor& x, bool unaligned_result) {
  constexpr int64_t most_quads = 6;
  // A shift differs from row to row, and with it the order of the sums.
  const bool shifted = unaligned_result && recorder.precision != Precision::exact;
  const int64_t quads = quads_of(x.cols, shifted);
  const auto most_lanes =
      static_cast<int64_t>(std::bit_floor<uint64_t>(std::min<int64_t>(recorder.limits.threads, 1024)));
  const int64_t lanes =
      std::clamp<int64_t>(std::bit_ceil<uint64_t>(ceil_div(quads, most_quads)), recorder.limits.subgroup, most_lanes);
  const bool one_round = quads <= lanes * most_quads;
  const int64_t threads = std::max<int64_t>(lanes, 128);
  return {
      lanes, one_round ? ceil_div(quads, lanes) : 4, one_round, {ceil_div(x.rows, threads / lanes), threads, shifted}};
}

void record_softmax(Recorder& recorder, SoftmaxMode mode, const Tensor& x, float scale, const Tensor& out) {
  for (const RowRun run : recorder.split_rows({x, out})) {
    const RowWalk walk = plan_walk(recorder, run.of(x), mode == softmax_mode && !is_aligned(run.of(out), 4));
    recorder.dispatch(softmax_shader,
                      {.bindings = {.x = run.of(x), .result = run.of(out)},
                       .constants = {.lanes = walk.lanes,
                                     .quads = walk.quads,
                                     .one_round = walk.one_round,
                                     .shifted = walk.grid.shifts_quads,
                                     .mode = mode},
                       .parameters = {.rows = run.count, .columns = x.cols, .scale = scale}},
                      walk.grid);
  }
}

}  // namespace

void record(Recorder& recorder, const Add& op) {
  record_elementwise(recorder, sum_mode, Activation::none, {.x = op.x, .y = repeated(op.y, op.x), .result = op.out});
}

void record(Recorder& recorder, const Gelu& op) {
  record_elementwise(recorder, sum_mode, op.form, {.x = op.x, .y = repeated(op.bias, op.x), .result = op.out});
}

void record(Recorder& recorder, const Geglu& op) {
  // In place, a row lands on the input of an earlier one, which another workgroup may not have read yet.
  const bool in_place = op.out.buffer == op.x.buffer && op.out.offset == op.x.offset;
  for (const RowRun run : recorder.split_rows({op.x, op.out})) {
    const Tensor x = run.of(op.x);
    const Tensor out = run.of(op.out);
    const Tensor result = in_place ? recorder.workspace(Workspace::first, out.type, out.rows, out.cols) : out;
    record_elementwise(recorder, gated_mode, op.form, {.x = half_of(x, 0), .y = half_of(x, 1), .result = result});
    if (in_place) record_elementwise(recorder, sum_mode, Activation::none, {.x = result, .result = out});
  }
}

void record(Recorder& recorder, const GegluBackward& op) {
  record_elementwise(recorder, gated_backward_mode, op.form,
                     {.x = half_of(op.x, 0),
                      .y = half_of(op.x, 1),
                      .d_out = op.d_out,
                      .result = half_of(op.d_x, 0),
                      .d_up = half_of(op.d_x, 1)});
}

void record(Recorder& recorder, const LayerNorm& op) {
  for (const RowRun run : recorder.split_rows({op.x, op.residual, op.sum, op.out, op.mean, op.inverse_deviation})) {
    const RowWalk walk = plan_walk(recorder, run.of(op.x), !is_aligned(run.of(op.out), 4));
    recorder.dispatch(layer_norm_shader,
                      {.bindings = {.x = run.of(op.x),
                                    .residual = run.of(op.residual),
                                    .weight = op.norm.weight,
                                    .bias = op.norm.bias,
                                    .sum = run.of(op.sum),
                                    .result = run.of(op.out),
                                    .mean = run.of(op.mean),
                                    .inverse_deviation = run.of(op.inverse_deviation)},
                       .constants = {.lanes = walk.lanes,
                                     .quads = walk.quads,
                                     .one_round = walk.one_round,
                                     .shifted = walk.grid.shifts_quads},
                       .parameters = {.rows = run.count, .columns = op.x.cols, .epsilon = op.norm.epsilon}},
                      walk.grid);
  }
}

void record(Recorder& recorder, const Softmax& op) { record_softmax(recorder, softmax_mode, op.x, op.scale, op.out); }

void record(Recorder& recorder, const RowMax& op) { record_softmax(recorder, maximum_mode, op.x, 1, op.out); }

// The one pass finds the maximum as it goes, so a known one saves nothing.
void record(Recorder& recorder, const LogSumExp& op) { record_softmax(recorder, log_sum_exp_mode, op.x, 1, op.out); }

}  // namespace pinna::vulkan
