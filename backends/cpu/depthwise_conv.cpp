// DepthwiseConv. A tile is a range of output rows, whose windows overlap and so find most of their inputs in the CPU
// caches. The vectors run across channels. The op is bound by loads from those caches, two for each multiply-add.
#include "backends/cpu/im2col.h"
#include "backends/cpu/plan.h"

namespace pinna::cpu {

void add_op(Plan& plan, const DepthwiseConv& op) {
  const ConvWindows windows(op.x, op.shape, op.out);
  const auto sums = plan.thread_array<float>(op.x.cols);
  plan.for_each_row(op.out.rows, op.weights.rows * op.x.cols,
                    [=, &op, &kernels = plan.row_kernels](int64_t row, const Scratch& scratch) {
                      kernels.convolve_depthwise(windows.window_of(row), row_of<float>(op.weights, 0), scratch[sums],
                                                 op.x.cols);
                      kernels.activate(floats_at(scratch[sums]), floats_at(op.bias, 0), op.activation, {},
                                       floats_at(op.out, row), op.x.cols);
                    });
}

}  // namespace pinna::cpu
