// Embed. The embedding table is stored only once, as the B operand of the output projection, so a token's row is
// unpacked from there. A tile is a range of tokens. The op is bound by cache misses, because a row is scattered over
// k-rows.
#include "backends/cpu/weights.h"

namespace pinna::cpu {

void add_op(Plan& plan, const Embed& op) {
  const auto& table = static_cast<const PackedWeights&>(*op.table);
  const auto embedding = plan.thread_array<float>(table.gemm.padded_k());
  const RowKernels& kernels = plan.row_kernels;
  plan.for_each_row(op.out.rows, op.out.cols, [=, &op, &table, &kernels](int64_t row, const Scratch& scratch) {
    const KvSlot input = *row_of<KvSlot>(op.slot_mapping, row);
    if (input.slot == no_slot) {
      std::fill_n(row_of<float>(op.out, row), op.out.cols, 0.0F);
      return;
    }
    table.read_row(kernels, *row_of<int32_t>(op.tokens, row), scratch[embedding]);
    kernels.activate(floats_at(scratch[embedding]), {}, Activation::none, floats_at(op.positions, input.position),
                     floats_at(op.out, row), op.out.cols);
  });
}

}  // namespace pinna::cpu
