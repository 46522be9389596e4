// TopK. A tile is a range of rows. A SIMD scan finds each value that can enter the sorted list of the best so far, and
// after the first few there are seldom any. The op is bound by memory bandwidth.
#include <cmath>

#include "backends/cpu/plan.h"

namespace pinna::cpu {
namespace {

// Writes the columns of the `k` largest values, best first.
void select_best(const RowKernels& kernels, float* values, int64_t count, int64_t k, int32_t* best) {
  int64_t found = 0;
  if (std::isnan(kernels.maximum(floats_at(values), count))) {
    for (int64_t column = 0; column < count && found < k; ++column) {
      if (std::isnan(values[column])) best[found++] = static_cast<int32_t>(column);
    }
  }
  // No comparison with a NaN holds, so the scan passes over them, and nothing moves ahead of them in the list.
  for (int64_t column = 0;; ++column) {
    column = kernels.find_at_least(values, column, count, found < k ? -INFINITY : values[best[k - 1]]);
    if (column == count) return;
    int64_t place = found;
    for (; place > 0 && values[column] > values[best[place - 1]]; --place) {
      if (place < k) best[place] = best[place - 1];
    }
    if (place < k) best[place] = static_cast<int32_t>(column);
    found = std::min(found + 1, k);
  }
}

}  // namespace

void add_op(Plan& plan, const TopK& op) {
  const auto row_copy = plan.thread_array<float>(op.x.cols);
  plan.for_each_row(op.x.rows, op.x.cols, [=, &op, &kernels = plan.row_kernels](int64_t row, const Scratch& scratch) {
    float* values = scratch[row_copy];
    auto* best = row_of<int32_t>(op.indices, row);
    kernels.scale(floats_at(op.x, row), 1, floats_at(values), op.x.cols);
    select_best(kernels, values, op.x.cols, op.indices.cols, best);
    for (int64_t i = 0; i < op.values.cols; ++i) row_of<float>(op.values, row)[i] = values[best[i]];
  });
}

}  // namespace pinna::cpu
