// Add, Multiply, Activate, Glu and GluBackward. A tile is a range of rows, and each row is read once. These ops are
// bound by memory bandwidth.
#include "backends/cpu/plan.h"

namespace pinna::cpu {
namespace {

// Adds the stage of an Add or a Multiply, which calls apply(x, y, out, count) on runs of elements. Where all three
// tensors are dense and of one shape, a whole tile is one run, since a narrow row would not fill the vectors.
template <class Binary, class Apply>
void add_binary(Plan& plan, const Binary& op, Apply apply) {
  const bool one_run = op.x.dense() && op.out.dense() && (!op.y || (op.y.dense() && op.y.rows == op.x.rows));
  const int64_t rows_per_y = op.y ? op.x.rows / op.y.rows : 1;
  plan.add_stage(op.x.rows, plan.rows_per_tile(op.x.rows, op.x.cols),
                 [=, &op, &plan](int64_t first, int64_t end, const Scratch&) {
                   const int64_t step = one_run ? end - first : 1;
                   for (int64_t row = first; row < end; row += step) {
                     apply(floats_at(op.x, row), floats_at(op.y, row / rows_per_y), plan.output_at(op.out, op.x, row),
                           step * op.x.cols);
                   }
                 });
}

}  // namespace

void add_op(Plan& plan, const Add& op) {
  add_binary(plan, op,
             [&op, &kernels = plan.row_kernels](FloatPointer x, FloatPointer y, FloatPointer out, int64_t count) {
               kernels.activate(x, y, op.activation, {}, out, count);
             });
}

void add_op(Plan& plan, const Multiply& op) {
  add_binary(plan, op,
             [&op, &kernels = plan.row_kernels](FloatPointer x, FloatPointer y, FloatPointer out, int64_t count) {
               if (!op.y) return kernels.scale(x, op.scale, out, count);
               kernels.multiply(x, y, op.scale, out, count);
             });
}

void add_op(Plan& plan, const Activate& op) {
  const auto products = plan.thread_array<float>(op.weight ? op.x.cols : 0);
  plan.for_each_row(op.x.rows, op.x.cols, [products, &op, &plan](int64_t row, const Scratch& scratch) {
    FloatPointer x = floats_at(op.x, row);
    if (op.weight) {
      plan.row_kernels.multiply(x, floats_at(op.weight, 0), 1, floats_at(scratch[products]), op.x.cols);
      x = floats_at(scratch[products]);
    }
    plan.row_kernels.activate(x, floats_at(op.bias, 0), op.form, {}, plan.output_at(op.out, op.x, row), op.x.cols);
  });
}

void add_op(Plan& plan, const Glu& op) {
  // In place, output row r overwrites part of input row r / 2, which must have been read by then. So the rows are split
  // into stages that double in size: row 0, row 1, rows 2 to 3, rows 4 to 7, and so on.
  const bool in_place = data_of(op.out) == data_of(op.x);
  for (int64_t first = 0, end = 0; first < op.x.rows; first = end) {
    end = in_place ? std::clamp<int64_t>(2 * first, 1, op.x.rows) : op.x.rows;
    plan.for_each_row(end - first, op.x.cols, [first, &op, &plan](int64_t index, const Scratch&) {
      const int64_t row = first + index;
      plan.row_kernels.glu(floats_at(op.x, row), floats_at(op.x, row, op.out.cols), op.form,
                           plan.output_at(op.out, op.x, row), op.out.cols);
    });
  }
}

void add_op(Plan& plan, const GluBackward& op) {
  plan.for_each_row(op.x.rows, op.x.cols, [&op, &plan](int64_t row, const Scratch&) {
    const int64_t half = op.d_out.cols;
    plan.row_kernels.glu_backward(floats_at(op.x, row), floats_at(op.x, row, half), floats_at(op.d_out, row), op.form,
                                  plan.output_at(op.d_x, op.x, row), plan.output_at(op.d_x, op.x, row, half), half);
  });
}

}  // namespace pinna::cpu
