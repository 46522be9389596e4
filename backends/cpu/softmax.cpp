// Softmax, RowMax, LogSumExp and GatherLogprobs. A row comes from memory for its maximum, and from the cache for the
// exponentials. Bound by memory in f32, and about as much by the exponentials in 16 bits.
#include "backends/cpu/softmax.h"

#include "backends/cpu/plan.h"

namespace pinna::cpu {

void add_op(Plan& plan, const Softmax& op) {
  const auto terms = plan.own<float>(op.x.cols);
  plan.for_each_row(op.x.rows, op.x.cols, [=, &op, &kernels = plan.row_kernels](int64_t row, const Scratch& scratch) {
    const float top = kernels.maximum(values_at(op.x, row), op.x.cols);
    const bool empty = top == -INFINITY;
    const float total =
        kernels.exponentiate(values_at(op.x, row), op.scale, empty ? 0 : top, scratch[terms], op.x.cols);
    kernels.scale(values_at(scratch[terms]), empty ? 0 : 1 / total, output_at(op.out, op.x, row), op.x.cols);
  });
}

void add_op(Plan& plan, const RowMax& op) {
  plan.for_each_row(op.x.rows, op.x.cols, [&op, &kernels = plan.row_kernels](int64_t row, const Scratch&) {
    *row_of<float>(op.out, row) = kernels.maximum(values_at(op.x, row), op.x.cols);
  });
}

void add_op(Plan& plan, const LogSumExp& op) {
  plan.for_each_row(op.x.rows, op.x.cols, [&op, &kernels = plan.row_kernels](int64_t row, const Scratch&) {
    const Values x = values_at(op.x, row);
    const float top = op.max ? *row_of<float>(op.max, row) : kernels.maximum(x, op.x.cols);
    *row_of<float>(op.out, row) = log_sum(kernels, x, op.x.cols, top).total();
  });
}

void add_op(Plan& plan, const GatherLogprobs& op) {
  plan.for_each_row(op.logits.rows, op.logits.cols, [&op, &kernels = plan.row_kernels](int64_t row, const Scratch&) {
    float* logits = row_of<float>(op.logits, row);
    const LogSum sum = log_sum(kernels, values_at(logits), op.logits.cols);
    std::transform(row_of<int32_t>(op.ids, row), row_of<int32_t>(op.ids, row) + op.ids.cols, row_of<float>(op.out, row),
                   [&](int32_t id) { return sum.logprob(logits[id]); });
  });
}

}  // namespace pinna::cpu
