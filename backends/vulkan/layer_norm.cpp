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

}  // namespace pinna::vulkan
