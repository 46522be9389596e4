#include "compute/operands.h"

#include <array>

#include "core/error.h"

namespace pinna {
namespace {

bool same_memory(const Tensor& a, const Tensor& b) { return a.buffer == b.buffer && a.scratch == b.scratch; }

}  // namespace

const char* name_of(DType type) {
  static constexpr std::array names{"f32", "f16", "bf16", "i32"};
  return names.at(static_cast<size_t>(type));
}

const char* name_of(Precision precision) {
  static constexpr std::array names{"exact", "balanced", "fast"};
  return names.at(static_cast<size_t>(precision));
}

const char* name_of(Activation activation) {
  static constexpr std::array names{"none", "gelu_erf", "gelu_tanh", "gelu_quick", "gelu_ggml",
                                    "relu", "silu",     "sigmoid",   "tanh"};
  return names.at(static_cast<size_t>(activation));
}

std::string describe(const Tensor& tensor) {
  return concat(name_of(tensor.type), " [", tensor.rows, ", ", tensor.cols, "]");
}

std::vector<Tensor*> tensors_of(Op& op) {
  std::vector<Tensor*> tensors;
  // The casts are safe because the operands refer into `op`, which is not const.
  for (const Operand& operand : operands_of(op)) tensors.push_back(const_cast<Tensor*>(&operand.tensor));
  return tensors;
}

Op row_range(Op op, int64_t first, int64_t count) {
  const std::vector<Operand> operands = operands_of(op);
  const std::vector<Tensor*> tensors = tensors_of(op);
  for (size_t index = 0; index < operands.size(); ++index) {
    if (operands[index].role == Role::rows) *tensors[index] = tensors[index]->row_range(first, count);
  }
  return op;
}

bool overlap(const Tensor& a, const Tensor& b) {
  if (!same_memory(a, b) || a.bytes() == 0 || b.bytes() == 0) return false;
  const Tensor& first = a.offset <= b.offset ? a : b;
  const Tensor& second = a.offset <= b.offset ? b : a;
  const int64_t distance = second.offset - first.offset;
  if (distance >= first.bytes()) return false;
  const int64_t pitch = first.stride * size_of(first.type);
  if (first.dense() || (!second.dense() && second.stride * size_of(second.type) != pitch)) return true;
  // The second view starts inside the first one's span, so it must keep to the gaps between the first one's rows.
  const int64_t column = distance % pitch;
  const int64_t width = second.dense() ? second.bytes() : second.cols * size_of(second.type);
  return column < first.cols * size_of(first.type) || column + width > pitch;
}

bool same_view(const Tensor& a, const Tensor& b) {
  return same_memory(a, b) && a.offset == b.offset && a.type == b.type && a.rows == b.rows && a.cols == b.cols &&
         (a.stride == b.stride || a.rows <= 1);
}

}  // namespace pinna
