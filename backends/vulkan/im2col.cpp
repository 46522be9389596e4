#include "backends/vulkan/gemm.h"
#include "backends/vulkan/weights.h"
#include "core/integers.h"
#include "vulkan_generated/kernels.h"

namespace pinna::vulkan {

Tensor record_im2col(Recorder& recorder, const Conv1d& conv, int64_t rows, DType type) {
  const Tensor result =
      recorder.workspace(WorkspaceId::second, type, rows, round_up(conv.kernel * conv.x.cols, gemm_k_multiple));
  recorder.dispatch(im2col_shader,
                    {.bindings = {.x = conv.x, .result = result},
                     .parameters = {.rows = rows,
                                    .columns = result.cols,
                                    .frames = conv.x.rows,
                                    .channels = conv.x.cols,
                                    .taps = conv.kernel,
                                    .stride = conv.stride,
                                    .padding = conv.padding}},
                    recorder.grid_for(rows * result.cols / quad_size));
  return result;
}

}  // namespace pinna::vulkan
