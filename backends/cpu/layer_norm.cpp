// LayerNorm. A tile is a range of rows. Each row is read from memory once, into an f32 copy that the variance and
// output passes find in the L1 cache. The op is bound by memory bandwidth.
#include "backends/cpu/plan.h"
#include "core/error.h"

namespace pinna::cpu {

void add_op(Plan& plan, const LayerNorm& op) {
  const auto row_copy = plan.thread_array<float>(op.x.cols);
  const NormParameters norm{floats_at(op.norm.weight, 0), floats_at(op.norm.bias, 0), op.norm.epsilon};
  plan.for_each_row(op.x.rows, op.x.cols, [=, &op, &plan](int64_t row, const Scratch& scratch) {
    const NormStatistics statistics = plan.row_kernels.layer_norm(
        floats_at(op.x, row), floats_at(op.residual, row), norm, plan.output_at(op.sum, op.x, row),
        plan.output_at(op.out, op.x, row), scratch[row_copy], op.x.cols);
    if (op.mean) *row_of<float>(op.mean, row) = statistics.mean;
    if (op.inverse_deviation) *row_of<float>(op.inverse_deviation, row) = statistics.inverse_deviation;
  });
}

void add_op(Plan& /*plan*/, const ResidualNorm& /*op*/) {
  fail(ErrorCode::internal, "lowering fused norms for the CPU, which has no such kernel");
}

}  // namespace pinna::cpu
