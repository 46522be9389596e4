#include "backends/vulkan/ops.h"
#include "core/integers.h"
#include "vulkan_generated/kernels.h"

namespace pinna::vulkan {

// Each sequence must fit one binding. Lowering sees to that for the Im2col ops that it makes.
void record(Recorder& recorder, const Im2col& op) {
  const int64_t frames = op.x.rows / op.batches;
  const int64_t rows = op.out.rows / op.batches;
  for (int64_t batch = 0; batch < op.batches; ++batch) {
    recorder.dispatch(
        im2col_shader,
        {.bindings = {.x = op.x.row_range(batch * frames, frames), .result = op.out.row_range(batch * rows, rows)},
         .parameters = {.rows = rows,
                        .columns = op.out.cols,
                        .frames = frames,
                        .channels = op.x.cols,
                        .taps = op.kernel,
                        .stride = op.stride,
                        .padding = op.padding}},
        recorder.grid_for(rows * ceil_div(op.out.cols, quad_size)));
  }
}

}  // namespace pinna::vulkan
