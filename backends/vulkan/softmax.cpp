#include "backends/vulkan/ops.h"
#include "backends/vulkan/row_reduction.h"
#include "vulkan_generated/kernels.h"

namespace pinna::vulkan {
namespace {

// These are the values of MODE in softmax.comp.
enum SoftmaxMode { softmax_mode, log_softmax_mode, maximum_mode, log_sum_exp_mode };

void record_softmax(Recorder& recorder, SoftmaxMode mode, const Tensor& x, float scale, const Tensor& out) {
  for (const RowRange range : recorder.split_rows({x, out})) {
    dispatch_row_reduction(recorder, softmax_shader,
                           {.bindings = {.x = range.of(x), .result = range.of(out)},
                            .constants = {.mode = mode},
                            .parameters = {.scale = scale}},
                           range.of(mode == softmax_mode || mode == log_softmax_mode ? out : x));
  }
}

}  // namespace

void record(Recorder& recorder, const Softmax& op) {
  record_softmax(recorder, op.log ? log_softmax_mode : softmax_mode, op.x, op.scale, op.out);
}

void record(Recorder& recorder, const RowMax& op) { record_softmax(recorder, maximum_mode, op.x, 1, op.out); }

// The kernel finds the maximum in the same pass as the sum, so it has no use for `op.max`.
void record(Recorder& recorder, const LogSumExp& op) { record_softmax(recorder, log_sum_exp_mode, op.x, 1, op.out); }

}  // namespace pinna::vulkan
