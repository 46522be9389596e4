#include "backends/vulkan/ops.h"
#include "core/integers.h"
#include "vulkan_generated/kernels.h"

namespace pinna::vulkan {
namespace {

// These are the values of MODE in elementwise.comp.
enum ElementwiseMode { sum_mode, gated_mode, gated_backward_mode };

// Broadcasts a single row to as many rows as `like` has, with a stride of 0. Any other tensor is returned as it is.
Tensor broadcast(Tensor row, const Tensor& like) {
  if (row && row.rows != like.rows) {
    row.rows = like.rows;
    row.stride = 0;
  }
  return row;
}

void record_elementwise(Recorder& recorder, ElementwiseMode mode, Activation activation,
                        const ElementwiseKernel::Bindings& all) {
  const ElementwiseTuning& tuning = recorder.target.tuning.elementwise;
  for (const RowRange range : recorder.split_rows({all.result, all.x, all.y, all.d_out, all.d_up})) {
    const Tensor result = range.of(all.result);
    const int64_t row_quads = quads_per_row(result.cols, phase_of(result));
    const int64_t quads_per_thread = range.count * row_quads > tuning.large_op_quads ? tuning.quads_per_thread : 1;
    Grid grid = recorder.grid_for(ceil_div(range.count * row_quads, quads_per_thread));
    grid.phase = phase_of(result);
    recorder.dispatch(
        elementwise_shader,
        {.bindings = {range.of(all.x), range.of(all.y), range.of(all.d_out), result, range.of(all.d_up)},
         .constants = {.mode = mode, .activation = static_cast<int>(activation), .quads = quads_per_thread},
         .parameters = {.rows = range.count,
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

}  // namespace

void record(Recorder& recorder, const Copy& op) {
  if (op.out.cols == op.x.cols) {
    return record_elementwise(recorder, sum_mode, Activation::none, {.x = op.x, .result = op.out});
  }
  // The elementwise kernel cannot pad rows, but im2col with a single tap can.
  for (const RowRange range : recorder.split_rows({op.x, op.out})) {
    record(recorder, Im2col{.x = range.of(op.x), .out = range.of(op.out)});
  }
}

void record(Recorder& recorder, const Add& op) {
  record_elementwise(recorder, sum_mode, Activation::none, {.x = op.x, .y = broadcast(op.y, op.x), .result = op.out});
}

void record(Recorder& recorder, const Gelu& op) {
  record_elementwise(recorder, sum_mode, op.form, {.x = op.x, .y = broadcast(op.bias, op.x), .result = op.out});
}

void record(Recorder& recorder, const Geglu& op) {
  // In place, an output row would overwrite the input of an earlier row, which another workgroup may not have read yet.
  // The result then goes through a workspace.
  const bool in_place = op.out.buffer == op.x.buffer && op.out.offset == op.x.offset;
  for (const RowRange range : recorder.split_rows({op.x, op.out})) {
    const Tensor x = range.of(op.x);
    const Tensor out = range.of(op.out);
    const Tensor result = in_place ? recorder.workspace(out.type, out.rows, out.cols) : out;
    record_elementwise(recorder, gated_mode, op.form, {.x = half_of(x, 0), .y = half_of(x, 1), .result = result});
    if (in_place) record(recorder, Copy{result, out});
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

}  // namespace pinna::vulkan
