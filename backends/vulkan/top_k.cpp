#include "backends/vulkan/ops.h"
#include "core/integers.h"
#include "vulkan_generated/kernels.h"

namespace pinna::vulkan {

void record(Recorder& recorder, const TopK& op) {
  // top_k.comp loads this many of a thread's columns at once.
  constexpr int64_t unrolled_columns = 8;
  const RowReductionTuning& tuning = recorder.target.tuning.row_reduction;
  const int64_t lanes = recorder.target.lanes_for(ceil_div(op.x.cols, unrolled_columns));
  const int64_t threads = std::max(lanes, tuning.min_threads);
  for (const RowRange range : recorder.split_rows({op.x, op.values, op.indices})) {
    recorder.dispatch(
        top_k_shader,
        {.bindings = {.x = range.of(op.x), .values = range.of(op.values), .indices = range.of(op.indices)},
         .constants = {.lanes = lanes},
         .parameters = {.rows = range.count, .columns = op.x.cols, .k = op.indices.cols}},
        {ceil_div(range.count, threads / lanes), threads});
  }
}

}  // namespace pinna::vulkan
