// Embed. A token's row is decoded from the panels that the vocabulary's product reads too. Bound by their cache misses.
#include "backends/cpu/weights.h"

namespace pinna::cpu {

void add_op(Plan& plan, const Embed& op) {
  const auto& table = static_cast<const PackedWeights&>(*op.table);
  const auto embedding = plan.own<float>(table.product.depth());
  const RowKernels& kernels = plan.row_kernels;
  plan.for_each_row(op.out.rows, op.out.cols, [=, &op, &table, &kernels](int64_t row, const Scratch& scratch) {
    const KvSlot place = *row_of<KvSlot>(op.slot_mapping, row);
    if (place.slot == no_slot) {
      std::fill_n(row_of<float>(op.out, row), op.out.cols, 0.0F);
      return;
    }
    table.read_row(kernels, *row_of<int32_t>(op.tokens, row), scratch[embedding]);
    kernels.activate(values_at(scratch[embedding]), {}, Activation::none, values_at(op.positions, place.position),
                     values_at(op.out, row), op.out.cols);
  });
}

}  // namespace pinna::cpu
