// Softmax, RowMax and LogSumExp. A tile is a range of rows. The pass that finds a row's maximum reads it from memory,
// and the exponential pass finds it in the CPU caches. In f32 these ops are bound by memory bandwidth; in 16 bits the
// exponentials take about as long as the reads.
#include "backends/cpu/softmax.h"

#include "backends/cpu/plan.h"

namespace pinna::cpu {

void add_op(Plan& plan, const Softmax& op) {
  const auto terms = plan.thread_array<float>(op.x.cols);
  plan.for_each_row(op.x.rows, op.x.cols, [=, &op, &plan](int64_t row, const Scratch& scratch) {
    const RowKernels& kernels = plan.row_kernels;
    const float max = kernels.maximum(floats_at(op.x, row), op.x.cols);
    const bool all_masked = max == -INFINITY;
    const float shift = all_masked ? 0 : max;
    const float total =
        kernels.sum_exp(floats_at(op.x, row), op.scale, shift, op.log ? nullptr : scratch[terms], op.x.cols);
    const FloatPointer out = plan.output_at(op.out, op.x, row);
    if (op.log) {
      kernels.log_softmax(floats_at(op.x, row), op.scale, shift, all_masked ? 0 : std::log(total), out, op.x.cols);
    } else {
      kernels.scale(floats_at(scratch[terms]), all_masked ? 0 : 1 / total, out, op.x.cols);
    }
  });
}

void add_op(Plan& plan, const RowMax& op) {
  plan.for_each_row(op.x.rows, op.x.cols, [&op, &kernels = plan.row_kernels](int64_t row, const Scratch&) {
    *row_of<float>(op.out, row) = kernels.maximum(floats_at(op.x, row), op.x.cols);
  });
}

void add_op(Plan& plan, const LogSumExp& op) {
  plan.for_each_row(op.x.rows, op.x.cols, [&op, &kernels = plan.row_kernels](int64_t row, const Scratch&) {
    const FloatPointer x = floats_at(op.x, row);
    const float max = op.max ? *row_of<float>(op.max, row) : kernels.maximum(x, op.x.cols);
    *row_of<float>(op.out, row) = log_sum_exp(kernels, x, op.x.cols, max).total();
  });
}

}  // namespace pinna::cpu
