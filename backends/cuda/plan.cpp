#include "backends/cuda/plan.h"

#include <algorithm>

#include "compute/operands.h"
#include "core/error.h"

namespace pinna::cuda {

void Plan::add(const Op& op) {
  std::visit([this](const auto& kind) { add_op(*this, kind); }, op);
  for (const Operand& operand : operands_of(op)) {
    if (operand.written) written_.insert(operand.tensor.buffer.get());
  }
  if (const auto* linear = std::get_if<Linear>(&op); linear != nullptr && linear->to_cache.cache) {
    written_.insert(linear->to_cache.cache.get());
  }
}

void Plan::read_before_wait(const Tensor& tensor) {
  if (tensor && is_being_written(tensor.buffer.get())) next_may_overlap_ = false;
}

void Plan::add_launch(const KernelName& name, const LaunchShape& shape, std::span<const std::byte> arguments) {
  narrow(shape.grid.x);
  if (std::max(shape.grid.y, shape.grid.z) > max_grid_height) {
    fail(ErrorCode::limit, "the op is too large for the CUDA kernel ", name.function);
  }
  const Kernel& kernel = gpu.kernel(name);
  const bool overlaps_previous =
      next_may_overlap_ && kernel.has_hopper_features && launches_.back().kernel.has_hopper_features;
  launches_.push_back({kernel, shape, {arguments.begin(), arguments.end()}, overlaps_previous});
  next_may_overlap_ = true;
}

Tensor Plan::workspace(WorkspaceKind kind, DType type, int64_t rows, int64_t cols) {
  Tensor tensor{.buffer = workspaces_.acquire(kind, rows * cols * size_of(type)),
                .type = type,
                .rows = rows,
                .cols = cols,
                .stride = cols};
  buffers_.insert(tensor.buffer);
  written_.insert(tensor.buffer.get());
  return tensor;
}

KernelActivation kernel_activation(Activation activation, bool approximate) {
  switch (activation) {
    case Activation::none: break;
    case Activation::gelu_erf: return approximate ? KernelActivation::approximate_erf : KernelActivation::erf;
    case Activation::gelu_tanh: return approximate ? KernelActivation::approximate_tanh : KernelActivation::tanh;
    case Activation::gelu_quick: return approximate ? KernelActivation::approximate_quick : KernelActivation::quick;
    case Activation::gelu_ggml: return approximate ? KernelActivation::approximate_ggml : KernelActivation::ggml;
  }
  return KernelActivation::none;
}

}  // namespace pinna::cuda
