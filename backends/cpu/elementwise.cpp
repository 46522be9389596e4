// Add, Gelu, Geglu and GegluBackward. A tile is a range of rows, and each row is read once. These ops are bound by
// memory bandwidth.
#include "backends/cpu/plan.h"

namespace pinna::cpu {

void add_op(Plan& plan, const Add& op) {
  plan.for_each_row(op.x.rows, op.x.cols, [&op, &plan](int64_t row, const Scratch&) {
    plan.row_kernels.activate(floats_at(op.x, row), floats_at(op.y, op.y.rows == 1 ? 0 : row), Activation::none, {},
                              plan.output_at(op.out, op.x, row), op.x.cols);
  });
}

void add_op(Plan& plan, const Gelu& op) {
  plan.for_each_row(op.x.rows, op.x.cols, [&op, &plan](int64_t row, const Scratch&) {
    plan.row_kernels.activate(floats_at(op.x, row), floats_at(op.bias, 0), op.form, {},
                              plan.output_at(op.out, op.x, row), op.x.cols);
  });
}

void add_op(Plan& plan, const Geglu& op) {
  // In place, output row r overwrites part of input row r / 2, which must have been read by then. So the rows are split
  // into stages that double in size: row 0, row 1, rows 2 to 3, rows 4 to 7, and so on.
  const bool in_place = data_of(op.out) == data_of(op.x);
  for (int64_t first = 0, end = 0; first < op.x.rows; first = end) {
    end = in_place ? std::clamp<int64_t>(2 * first, 1, op.x.rows) : op.x.rows;
    plan.for_each_row(end - first, op.x.cols, [first, &op, &plan](int64_t index, const Scratch&) {
      const int64_t row = first + index;
      plan.row_kernels.geglu(floats_at(op.x, row), floats_at(op.x, row, op.out.cols), op.form,
                             plan.output_at(op.out, op.x, row), op.out.cols);
    });
  }
}

void add_op(Plan& plan, const GegluBackward& op) {
  plan.for_each_row(op.x.rows, op.x.cols, [&op, &plan](int64_t row, const Scratch&) {
    const int64_t half = op.d_out.cols;
    plan.row_kernels.geglu_backward(floats_at(op.x, row), floats_at(op.x, row, half), floats_at(op.d_out, row), op.form,
                                    plan.output_at(op.d_x, op.x, row), plan.output_at(op.d_x, op.x, row, half), half);
  });
}

}  // namespace pinna::cpu
