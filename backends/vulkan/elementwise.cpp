#include "backends/vulkan/ops.h"
#include "core/integers.h"
#include "vulkan_generated/kernels.h"

namespace pinna::vulkan {
namespace {

// These are the values of MODE in elementwise.comp.
enum ElementwiseMode { sum_mode, product_mode, gated_mode, gated_backward_mode };

// Broadcasts a single row to as many rows as `like` has, with a stride of 0. Any other tensor is returned as it is.
Tensor broadcast(Tensor row, const Tensor& like) {
  if (row && row.rows == 1 && like.rows > 1) {
    row.rows = like.rows;
    row.stride = 0;
  }
  return row;
}

// Each row of y serves as many consecutive rows of x as the two tensors' shapes imply.
void record_elementwise(Recorder& recorder, ElementwiseMode mode, Activation activation,
                        const ElementwiseKernel::Bindings& all, float scale = 1) {
  const int64_t y_repeats = all.y ? all.x.rows / all.y.rows : 1;
  for (const RowRange range : recorder.split_rows({all.result, all.x, all.y, all.factor, all.d_up})) {
    const Tensor result = range.of(all.result);
    const int64_t y_skipped = range.first % y_repeats;
    const RowRange y_rows{range.first / y_repeats, ceil_div(y_skipped + range.count, y_repeats)};
    // A shift that aligns a row of the result would not align another row of y.
    const QuadPhase phase = y_repeats > 1 ? QuadPhase{} : phase_of(result);
    const int64_t row_quads = quads_per_row(result.cols, phase);
    const int64_t quads_per_thread = recorder.target.quads_per_thread(range.count * row_quads);
    Grid grid = recorder.grid_for(ceil_div(range.count * row_quads, quads_per_thread));
    grid.phase = phase;
    recorder.dispatch(
        elementwise_shader,
        {.bindings = {range.of(all.x), y_rows.of(all.y), range.of(all.factor), result, range.of(all.d_up)},
         .constants = {.mode = mode,
                       .activation = static_cast<int>(activation),
                       .quads = quads_per_thread,
                       .repeats_y = y_repeats > 1},
         .parameters = {.rows = range.count,
                        .columns = result.cols,
                        .row_quads = row_quads,
                        .step_rows = grid.threads / row_quads,
                        .step_quads = grid.threads % row_quads,
                        .y_repeats = y_repeats,
                        .y_skipped = y_skipped,
                        .scale = scale}},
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
  record(recorder, Im2col{.x = op.x, .out = op.out});
}

void record(Recorder& recorder, const Add& op) {
  record_elementwise(recorder, sum_mode, op.activation, {.x = op.x, .y = broadcast(op.y, op.x), .result = op.out});
}

void record(Recorder& recorder, const Multiply& op) {
  record_elementwise(recorder, product_mode, Activation::none,
                     {.x = op.x, .y = broadcast(op.y, op.x), .result = op.out}, op.scale);
}

void record(Recorder& recorder, const Activate& op) {
  record_elementwise(
      recorder, sum_mode, op.form,
      {.x = op.x, .y = broadcast(op.bias, op.x), .factor = broadcast(op.weight, op.x), .result = op.out});
}

void record(Recorder& recorder, const Glu& op) {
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

void record(Recorder& recorder, const GluBackward& op) {
  record_elementwise(recorder, gated_backward_mode, op.form,
                     {.x = half_of(op.x, 0),
                      .y = half_of(op.x, 1),
                      .factor = op.d_out,
                      .result = half_of(op.d_x, 0),
                      .d_up = half_of(op.d_x, 1)});
}

}  // namespace pinna::vulkan
