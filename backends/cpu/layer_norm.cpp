// LayerNorm. A row is read once into f32 scratch, where the later passes find it. Bound by memory.
#include "backends/cpu/plan.h"

namespace pinna::cpu {

void add_op(Plan& plan, const LayerNorm& op) {
  const auto sums = plan.own<float>(op.x.cols);
  const NormParameters norm{values_at(op.norm.weight, 0), values_at(op.norm.bias, 0), op.norm.epsilon};
  plan.for_each_row(op.x.rows, op.x.cols, [=, &op, &kernels = plan.row_kernels](int64_t row, const Scratch& scratch) {
    const NormStatistics statistics =
        kernels.normalise(values_at(op.x, row), values_at(op.residual, row), norm, output_at(op.sum, op.x, row),
                          output_at(op.out, op.x, row), scratch[sums], op.x.cols);
    if (op.mean) *row_of<float>(op.mean, row) = statistics.mean;
    if (op.inverse_deviation) *row_of<float>(op.inverse_deviation, row) = statistics.inverse_deviation;
  });
}

}  // namespace pinna::cpu
