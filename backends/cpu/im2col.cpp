// Im2col and Copy, for a program that records them itself. Lowering makes neither for the CPU, whose GEMM prologue does
// their work. A tile is a range of rows. Both ops are bound by memory bandwidth.
#include "backends/cpu/im2col.h"

#include "backends/cpu/plan.h"

namespace pinna::cpu {

void add_op(Plan& plan, const Im2col& op) {
  const auto window = plan.thread_array<float>(op.out.cols);
  plan.for_each_row(op.out.rows, op.out.cols, [window, &op, &plan](int64_t row, const Scratch& scratch) {
    float* values = scratch[window];
    im2col_row(plan.row_kernels, op, row, values);
    std::fill(values + op.kernel * op.x.cols, values + op.out.cols, 0.0F);
    plan.row_kernels.scale(floats_at(values), 1, floats_at(op.out, row), op.out.cols);
  });
}

void add_op(Plan& plan, const Copy& op) {
  plan.for_each_row(op.x.rows, op.out.cols, [&op, &plan](int64_t row, const Scratch&) {
    plan.row_kernels.scale(floats_at(op.x, row), 1, floats_at(op.out, row), op.x.cols);
    // Zero has no bit set in any of the float types.
    const int64_t element_bytes = size_of(op.out.type);
    std::fill_n(data_of(op.out) + (row * op.out.stride + op.x.cols) * element_bytes,
                (op.out.cols - op.x.cols) * element_bytes, std::byte{0});
  });
}

}  // namespace pinna::cpu
