// How far an op may be from the reference, as a share of its terms' magnitudes. docs/ops.md lists the same figures.
#pragma once

#include <array>

#include "compute/ops.h"

namespace pinna::test {

using Tolerances = std::array<double, 3>;  // exact, balanced, fast

template <class... Kinds>
bool is_one_of(const Op& op) {
  return (std::holds_alternative<Kinds>(op) || ...);
}

inline Tolerances tolerances_of(const Op& op) {
  // `balanced` may round both operands of a long sum to bf16, and `fast` to 8 bits with a scale for each row.
  if (is_one_of<Linear, Conv1d>(op)) return {4e-6, 4e-3, 3e-2};
  if (is_one_of<Attention, CachedAttention, AttentionScores>(op)) return {4e-6, 8e-3, 4e-2};
  if (is_one_of<Embed>(op)) return {2e-7, 4e-3, 4e-2};
  // Outside `exact`, a GELU need only be as good as the 16-bit operand that it becomes.
  if (is_one_of<Gelu, Geglu, GegluBackward>(op)) return {1e-6, 5e-4, 5e-4};
  if (is_one_of<LayerNorm>(op)) return {1e-6, 2e-6, 2e-6};
  if (is_one_of<Add, RowMax>(op)) return {0, 0, 0};
  // Softmax and the ops that are built on it.
  return {2e-6, 1e-5, 1e-5};
}

// What storing a result may add. Vulkan lets a device round to f16 towards zero, and every GPU may flush tiny f32s.
inline double storage_error(DType type, double size) {
  if (type == DType::f16) return 0x1p-10 * size + 0x1p-24;
  if (type == DType::i32) return 0;
  return (type == DType::bf16 ? 0x1p-8 * size : 0) + 0x1p-120;
}

}  // namespace pinna::test
