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

constexpr int64_t many_quads = 1 << 17;

// A shift can take one more quad for a row.
int64_t quads_of(int64_t cols, QuadPhase phase) { return ceil_div(cols + (phase.shifted() ? 3 : 0), 4); }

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
  for (const RowRun run : recorder.split_rows({all.result, all.x, all.y, all.d_out, all.d_up})) {
    const Tensor result = run.of(all.result);
    const int64_t row_quads = quads_of(result.cols, phase_of(result));
    // More loads in flight pay only once there are more quads than the device has threads.
    const int64_t own_quads = run.count * row_quads > many_quads ? 4 : 1;
    Grid grid = recorder.grid_for(ceil_div(run.count * row_quads, own_quads));
    grid.phase = phase_of(result);
    recorder.dispatch(elementwise_shader,
                      {.bindings = {run.of(all.x), run.of(all.y), run.of(all.d_out), result, run.of(all.d_up)},
                       .constants = {.mode = mode, .activation = static_cast<int>(activation), .quads = own_quads},
                       .parameters = {.rows = run.count,
                                      .columns = result.cols,
                                      .row_quads = row_quads,
                                      .step_rows = grid.threads / row_quads,
                                      .step_quads = grid.threads % row_quads}},
                      grid);
  }
}

Tensor half_of(const Tensor& tensor, int64_t half) {
  return tensor.column_range(half * tensor.cols / 2, tensor.cols / 2);
}

// Dispatches a kernel that walks rows as row_walk.glsl has it, with quads that are in phase with `lead`.
template <class Kernel>
void walk_rows(Recorder& recorder, const Shader<Kernel>& shader, std::type_identity_t<Kernel> kernel,
               const Tensor& lead) {
  constexpr int64_t least_lanes = 8;
  constexpr int64_t least_threads = 128;
  const Tensor& x = kernel.bindings.x;
  // A shift differs from row to row, and with it the order of the sums.
  const QuadPhase phase = recorder.precision == Precision::exact ? QuadPhase{} : phase_of(lead);
  const int64_t quads = quads_of(x.cols, phase);
  const int64_t most_quads = recorder.limits.short_kernels ? 2 : size_of(x.type) == 2 ? 10 : 6;
  const int64_t most_lanes = std::bit_floor<uint64_t>(std::min<int64_t>(recorder.limits.threads, 512));
  const int64_t lanes =
      std::clamp<int64_t>(std::bit_ceil<uint64_t>(ceil_div(quads, most_quads)), least_lanes, most_lanes);
  const int64_t own_quads = std::min(ceil_div(quads, lanes), most_quads);
  const int64_t threads = std::max(lanes, least_threads);
  kernel.constants.lanes = lanes;
  kernel.constants.quads = own_quads;
  kernel.constants.one_round = quads <= lanes * own_quads;
  kernel.constants.shifted = phase.shifted();
  kernel.constants.full = !phase.shifted() && x.cols % (4 * lanes * own_quads) == 0;
  kernel.parameters.rows = x.rows;
  kernel.parameters.columns = x.cols;
  recorder.dispatch(shader, kernel, {ceil_div(x.rows, threads / lanes), threads, phase});
}

void record_softmax(Recorder& recorder, SoftmaxMode mode, const Tensor& x, float scale, const Tensor& out) {
  for (const RowRun run : recorder.split_rows({x, out})) {
    walk_rows(recorder, softmax_shader,
              {.bindings = {.x = run.of(x), .result = run.of(out)},
               .constants = {.mode = mode},
               .parameters = {.scale = scale}},
              run.of(mode == softmax_mode ? out : x));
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
    walk_rows(recorder, layer_norm_shader,
              {.bindings = {.x = run.of(op.x),
                            .residual = run.of(op.residual),
                            .weight = op.norm.weight,
                            .bias = op.norm.bias,
                            .sum = run.of(op.sum),
                            .result = run.of(op.out),
                            .mean = run.of(op.mean),
                            .inverse_deviation = run.of(op.inverse_deviation)},
               .parameters = {.epsilon = op.norm.epsilon}},
              run.of(op.out));
  }
}

void record(Recorder& recorder, const Softmax& op) { record_softmax(recorder, softmax_mode, op.x, op.scale, op.out); }

void record(Recorder& recorder, const RowMax& op) { record_softmax(recorder, maximum_mode, op.x, 1, op.out); }

// The one pass finds the maximum as it goes, so a known one saves nothing.
void record(Recorder& recorder, const LogSumExp& op) { record_softmax(recorder, log_sum_exp_mode, op.x, 1, op.out); }

}  // namespace pinna::vulkan
