// Copy, Transpose and Gather. A tile is a range of rows, or of square blocks in a Transpose. These ops are bound by
// memory bandwidth.
#include <array>
#include <cstring>

#include "backends/cpu/plan.h"

namespace pinna::cpu {
namespace {

// A transposed block fits in the L1 cache, and its rows are whole cache lines in every type.
constexpr int64_t block_side = 32;

void transpose_block(const RowKernels& kernels, const Tensor& x, const Tensor& out, int64_t x_row, int64_t x_column,
                     int64_t out_row, int64_t out_column) {
  const int64_t rows = std::min(block_side, out.cols - out_column);
  const int64_t columns = std::min(block_side, x.cols - x_column);
  std::array<std::array<float, block_side>, block_side> block;
  std::array<float, block_side> line;
  for (int64_t i = 0; i < rows; ++i) {
    kernels.scale(floats_at(x, x_row + i, x_column), 1, floats_at(block[i].data()), columns);
  }
  for (int64_t j = 0; j < columns; ++j) {
    for (int64_t i = 0; i < rows; ++i) line[i] = block[i][j];
    kernels.scale(floats_at(line.data()), 1, floats_at(out, out_row + j, out_column), rows);
  }
}

}  // namespace

void add_op(Plan& plan, const Copy& op) {
  plan.for_each_row(op.x.rows, op.out.cols, [&op, &plan](int64_t row, const Scratch&) {
    if (op.x.type == op.out.type) {
      std::memcpy(floats_at(op.out, row).data, floats_at(op.x, row).data, op.x.cols * size_of(op.x.type));
    } else {
      plan.row_kernels.scale(floats_at(op.x, row), 1, floats_at(op.out, row), op.x.cols);
    }
    fill_zeros(op.out, row, op.x.cols, op.out.cols - op.x.cols);
  });
}

void add_op(Plan& plan, const Transpose& op) {
  const int64_t down = ceil_div(op.out.cols, block_side);
  const int64_t across = ceil_div(op.x.cols, block_side);
  plan.for_each_row(op.batches * down * across, block_side * block_side,
                    [=, &op, &plan](int64_t block, const Scratch&) {
                      const int64_t batch = block / (down * across);
                      const int64_t row = block / across % down * block_side;
                      const int64_t column = block % across * block_side;
                      transpose_block(plan.row_kernels, op.x, op.out, batch * op.out.cols + row, column,
                                      batch * op.x.cols + column, row);
                    });
}

void add_op(Plan& plan, const Gather& op) {
  plan.for_each_row(op.out.rows, op.out.cols, [&op, &kernels = plan.row_kernels](int64_t row, const Scratch&) {
    // Each index stands for a whole row of the result, or for one element of it.
    const bool by_rows = op.axis == Axis::rows;
    const int64_t count = by_rows ? op.out.cols : 1;
    for (int64_t column = 0; column < op.indices.cols; ++column) {
      const int64_t index = row_of<int32_t>(op.indices, row)[column];
      if (index < 0 || index >= (by_rows ? op.x.rows : op.x.cols)) {
        fill_zeros(op.out, row, column, count);
      } else {
        kernels.scale(by_rows ? floats_at(op.x, index) : floats_at(op.x, row, index), 1, floats_at(op.out, row, column),
                      count);
      }
    }
  });
}

}  // namespace pinna::cpu
