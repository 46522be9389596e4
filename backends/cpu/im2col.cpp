// Im2col, for a program that records it itself. Lowering makes none for the CPU, whose GEMM prologue does its work. A
// tile is a range of rows. The op is bound by memory bandwidth.
#include "backends/cpu/im2col.h"

#include "backends/cpu/plan.h"

namespace pinna::cpu {

void add_op(Plan& plan, const Im2col& op) {
  const ConvWindows windows(op.x, op.shape, op.out, op.first_frame);
  const auto window = plan.thread_array<float>(op.out.cols);
  plan.for_each_row(op.out.rows, op.out.cols, [=, &op, &plan](int64_t row, const Scratch& scratch) {
    float* values = scratch[window];
    windows.copy_row(plan.row_kernels, row, values);
    std::fill(values + op.shape.taps() * op.x.cols, values + op.out.cols, 0.0F);
    plan.row_kernels.scale(floats_at(values), 1, floats_at(op.out, row), op.out.cols);
  });
}

}  // namespace pinna::cpu
