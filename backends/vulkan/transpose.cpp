#include "backends/vulkan/ops.h"
#include "core/integers.h"
#include "vulkan_generated/kernels.h"

namespace pinna::vulkan {
namespace {

// Every device has the threads and the shared memory for this tile.
constexpr int64_t transpose_tile = 32;
constexpr int64_t transpose_threads = 128;

}  // namespace

void record(Recorder& recorder, const Transpose& op) {
  for (const RowRange matrices : recorder.split_sequences(op.batches, {op.x, op.out})) {
    const Tensor x = matrices.times(op.x.rows / op.batches).of(op.x);
    const Tensor out = matrices.times(op.x.cols).of(op.out);
    // Only a single matrix can exceed a binding. It is then cut into blocks.
    const auto split = [&](const Tensor& tensor) {
      return matrices.count == 1 ? recorder.split_rows({tensor})
                                 : std::vector<RowRange>{{0, tensor.rows / matrices.count}};
    };
    for (const RowRange rows : split(x)) {
      for (const RowRange columns : split(out)) {
        recorder.dispatch(
            transpose_shader,
            {.bindings = {.x = rows.times(matrices.count).of(x).column_range(columns.first, columns.count),
                          .result = columns.times(matrices.count).of(out).column_range(rows.first, rows.count)},
             .constants = {.tile = transpose_tile},
             .parameters = {.rows = rows.count, .columns = columns.count}},
            {matrices.count * ceil_div(rows.count, transpose_tile) * ceil_div(columns.count, transpose_tile),
             transpose_threads});
      }
    }
  }
}

}  // namespace pinna::vulkan
