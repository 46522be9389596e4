#include "backends/vulkan/ops.h"
#include "core/integers.h"
#include "vulkan_generated/kernels.h"

namespace pinna::vulkan {
namespace {

// `op.x` holds the rows or columns that `choices` names.
void dispatch_gather(Recorder& recorder, const Gather& op, RowRange choices) {
  recorder.dispatch(gather_shader,
                    {.bindings = {.x = op.x, .indices = op.indices, .result = op.out},
                     .constants = {.picks_rows = op.axis == Axis::rows},
                     .parameters = {.rows = op.out.rows,
                                    .columns = op.out.cols,
                                    .first_choice = choices.first,
                                    .choices = choices.count}},
                    recorder.grid_for(op.out.rows * ceil_div(op.out.cols, quad_size)));
}

}  // namespace

void record(Recorder& recorder, const Gather& op) {
  if (op.axis == Axis::columns) {
    for (const RowRange range : recorder.split_rows({op.out, op.indices, op.x})) {
      dispatch_gather(recorder, {range.of(op.x), range.of(op.indices), op.axis, range.of(op.out)}, {0, op.x.cols});
    }
    return;
  }
  // An x without rows still needs a dispatch, which writes zeros.
  const std::vector<RowRange> pieces = op.x.rows > 0 ? recorder.split_rows({op.x}) : std::vector<RowRange>(1);
  for (const RowRange range : recorder.split_rows({op.out, op.indices})) {
    for (const RowRange piece : pieces) {
      dispatch_gather(recorder, {piece.of(op.x), range.of(op.indices), op.axis, range.of(op.out)}, piece);
    }
  }
}

}  // namespace pinna::vulkan
