// Add, Gelu, Geglu and GegluBackward. A tile is a run of rows, each streamed once. Bound by memory.
#include "backends/cpu/plan.h"

namespace pinna::cpu {

void add_op(Plan& plan, const Add& op) {
  plan.for_each_row(op.x.rows, op.x.cols, [&op, &kernels = plan.row_kernels](int64_t row, const Scratch&) {
    kernels.activate(values_at(op.x, row), values_at(op.y, op.y.rows == 1 ? 0 : row), Activation::none, {},
                     output_at(op.out, op.x, row), op.x.cols);
  });
}

void add_op(Plan& plan, const Gelu& op) {
  plan.for_each_row(op.x.rows, op.x.cols, [&op, &kernels = plan.row_kernels](int64_t row, const Scratch&) {
    kernels.activate(values_at(op.x, row), values_at(op.bias, 0), op.form, {}, output_at(op.out, op.x, row), op.x.cols);
  });
}

void add_op(Plan& plan, const Geglu& op) {
  // In place, row r lands on the input of row r / 2. So a stage takes only as many rows as have been done before it.
  const bool in_place = data_of(op.out) == data_of(op.x);
  for (int64_t first = 0, end = 0; first < op.x.rows; first = end) {
    end = in_place ? std::clamp<int64_t>(2 * first, 1, op.x.rows) : op.x.rows;
    plan.for_each_row(end - first, op.x.cols, [first, &op, &kernels = plan.row_kernels](int64_t index, const Scratch&) {
      const int64_t row = first + index;
      kernels.geglu(values_at(op.x, row), values_at(op.x, row, op.out.cols), op.form, output_at(op.out, op.x, row),
                    op.out.cols);
    });
  }
}

void add_op(Plan& plan, const GegluBackward& op) {
  plan.for_each_row(op.x.rows, op.x.cols, [&op, &kernels = plan.row_kernels](int64_t row, const Scratch&) {
    const int64_t half = op.d_out.cols;
    kernels.geglu_backward(values_at(op.x, row), values_at(op.x, row, half), values_at(op.d_out, row), op.form,
                           output_at(op.d_x, op.x, row), output_at(op.d_x, op.x, row, half), half);
  });
}

}  // namespace pinna::cpu
