// GatherLogprobs. A tile is a range of rows. Each row needs one log-sum-exp over the vocabulary, whose exponentials
// bound the op.
#include "backends/cpu/plan.h"
#include "backends/cpu/softmax.h"

namespace pinna::cpu {

void add_op(Plan& plan, const GatherLogprobs& op) {
  plan.for_each_row(op.logits.rows, op.logits.cols, [&op, &kernels = plan.row_kernels](int64_t row, const Scratch&) {
    float* logits = row_of<float>(op.logits, row);
    const LogNormaliser normaliser = log_sum_exp(kernels, floats_at(logits), op.logits.cols);
    const int32_t* ids = row_of<int32_t>(op.ids, row);
    std::transform(ids, ids + op.ids.cols, row_of<float>(op.out, row),
                   [&](int32_t id) { return normaliser.logprob(logits[id]); });
  });
}

}  // namespace pinna::cpu
