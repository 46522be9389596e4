#include "backends/vulkan/ops.h"
#include "backends/vulkan/row_reduction.h"
#include "vulkan_generated/kernels.h"

namespace pinna::vulkan {

void record(Recorder& recorder, const LayerNorm& op) {
  for (const RowRange range : recorder.split_rows({op.x, op.residual, op.sum, op.out, op.mean, op.inverse_deviation})) {
    dispatch_row_reduction(recorder, layer_norm_shader,
                           {.bindings = {.x = range.of(op.x),
                                         .residual = range.of(op.residual),
                                         .weight = op.norm.weight,
                                         .bias = op.norm.bias,
                                         .sum = range.of(op.sum),
                                         .result = range.of(op.out),
                                         .mean = range.of(op.mean),
                                         .inverse_deviation = range.of(op.inverse_deviation)},
                            .parameters = {.epsilon = op.norm.epsilon}},
                           range.of(op.out));
  }
}

void record(Recorder& recorder, const ResidualNorm& op) {
  const int64_t threads = recorder.target.workgroup_threads();
  for (const RowRange range : recorder.split_rows({op.x, op.partials, op.out})) {
    recorder.dispatch(
        residual_norm_shader,
        {.bindings = {.x = range.of(op.x),
                      .partials = range.of(op.partials),
                      .bias = op.bias,
                      .x_weight = op.x_norm.weight,
                      .x_bias = op.x_norm.bias,
                      .out_weight = op.out_norm.weight,
                      .out_bias = op.out_norm.bias,
                      .new_x = range.of(op.x),
                      .result = range.of(op.out)},
         .constants = {.quads = ceil_div(op.x.cols, quad_size * threads), .splits = op.partials.cols / op.x.cols},
         .parameters = {.columns = op.x.cols, .x_epsilon = op.x_norm.epsilon, .out_epsilon = op.out_norm.epsilon}},
        {range.count, threads});
  }
}

}  // namespace pinna::vulkan
