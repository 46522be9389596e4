#include "compute/joining.h"

#include "compute/operands.h"
#include "core/error.h"

namespace pinna {
namespace {

// Measures and cuts tensors along the axis of one op.
struct Cutter {
  Axis axis;
  int64_t batches;
  const Tensor& out;

  // Checks that a tensor has out's size across the axis, and returns its size along the axis.
  int64_t extent(const char* name, const Tensor& tensor) const {
    if (!tensor) fail(ErrorCode::invalid_argument, name, " is missing");
    if (batches < 1 || tensor.rows % batches != 0) {
      fail(ErrorCode::invalid_argument, name, " is ", describe(tensor), ", but must hold ", batches,
           " sequences of equal length");
    }
    if (axis == Axis::rows ? tensor.cols != out.cols : tensor.rows != out.rows) {
      fail(ErrorCode::invalid_argument, name, " is ", describe(tensor), ", but must have the ",
           axis == Axis::rows ? "columns" : "rows", " of out, which is ", describe(out));
    }
    if (&tensor != &out && overlap(tensor, out)) fail(ErrorCode::invalid_argument, "out overlaps ", name);
    return axis == Axis::rows ? tensor.rows / batches : tensor.cols;
  }

  // A view cannot skip the rows between sequences, so each of several sequences is viewed as one long row.
  Tensor range(const Tensor& tensor, int64_t first, int64_t count) const {
    if (axis == Axis::columns) return tensor.column_range(first, count);
    if (batches == 1) return tensor.row_range(first, count);
    return tensor.reshaped(batches, tensor.rows / batches * tensor.cols)
        .column_range(first * tensor.cols, count * tensor.cols);
  }

  void copy(Program& program, const Tensor& from, int64_t from_first, int64_t out_first, int64_t count) const {
    if (count > 0) program.add(Copy{range(from, from_first, count), range(out, out_first, count)});
  }
};

}  // namespace

void add_copies(Program& program, const Concatenate& op) {
  const Cutter cutter{op.axis, op.batches, op.out};
  const int64_t total = cutter.extent("out", op.out);
  const int64_t first = cutter.extent("x", op.x);
  const int64_t second = cutter.extent("y", op.y);
  if (first + second != total) {
    fail(ErrorCode::invalid_argument, "x is ", describe(op.x), " and y is ", describe(op.y),
         ", which do not add up to out, which is ", describe(op.out));
  }
  cutter.copy(program, op.x, 0, 0, first);
  cutter.copy(program, op.y, 0, first, second);
}

void add_copies(Program& program, const Slice& op) {
  const Cutter cutter{op.axis, op.batches, op.out};
  const int64_t count = cutter.extent("out", op.out);
  if (op.first < 0 || op.first > cutter.extent("x", op.x) - count) {
    fail(ErrorCode::invalid_argument, "out is ", describe(op.out), ", which from ", op.first,
         " on does not fit in x, which is ", describe(op.x));
  }
  cutter.copy(program, op.x, op.first, 0, count);
}

}  // namespace pinna
