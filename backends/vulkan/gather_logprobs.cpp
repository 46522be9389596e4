#include "backends/vulkan/ops.h"
#include "vulkan_generated/kernels.h"

namespace pinna::vulkan {

void record(Recorder& recorder, const GatherLogprobs& op) {
  for (const RowRange range : recorder.split_rows({op.logits, op.ids, op.out})) {
    const Tensor log_sums = recorder.workspace(DType::f32, range.count, 1);
    record(recorder, LogSumExp{.x = range.of(op.logits), .out = log_sums});
    recorder.dispatch(gather_logprobs_shader,
                      {.bindings = {.logits = range.of(op.logits),
                                    .log_sums = log_sums,
                                    .ids = range.of(op.ids),
                                    .result = range.of(op.out)},
                       .parameters = {.rows = range.count, .columns = op.ids.cols, .vocabulary = op.logits.cols}},
                      recorder.grid_for(range.count * op.ids.cols));
  }
}

}  // namespace pinna::vulkan
