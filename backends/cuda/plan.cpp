#include "backends/cuda/plan.h"

#include <algorithm>
#include <bit>

#include "backends/cuda/convolution.h"
#include "compute/operands.h"
#include "core/error.h"

namespace pinna::cuda {

void Plan::add(std::span<const Op> ops) {
  while (!ops.empty()) {
    const std::span<const Op> together = ops.first(count_conv_groups(ops));
    if (together.size() > 1) {
      add_conv_groups(*this, together);
    } else {
      std::visit([this](const auto& kind) { add_op(*this, kind); }, ops.front());
    }
    for (const Op& op : together) note_writes(op);
    ops = ops.subspan(together.size());
  }
}

void Plan::note_writes(const Op& op) {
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
    case Activation::gelu_erf: return approximate ? KernelActivation::approximate_gelu_erf : KernelActivation::gelu_erf;
    case Activation::gelu_tanh:
      return approximate ? KernelActivation::approximate_gelu_tanh : KernelActivation::gelu_tanh;
    case Activation::gelu_quick:
      return approximate ? KernelActivation::approximate_gelu_quick : KernelActivation::gelu_quick;
    case Activation::gelu_ggml:
      return approximate ? KernelActivation::approximate_gelu_ggml : KernelActivation::gelu_ggml;
    case Activation::relu: return KernelActivation::relu;
    case Activation::silu: return approximate ? KernelActivation::approximate_silu : KernelActivation::silu;
    case Activation::sigmoid: return KernelActivation::sigmoid;
    case Activation::tanh: return KernelActivation::tanh;
  }
  return KernelActivation::none;
}

KernelActivation activation_for(const Plan& plan, Activation activation, const Tensor& out) {
  return kernel_activation(activation, plan.precision != Precision::exact && out.type != DType::f32);
}

FrameCounts frame_counts_of(const Plan& plan, const Tensor& counts) {
  return {table_of<int32_t>(counts), !plan.is_being_written(counts.buffer.get())};
}

Divisor divisor_of(int64_t value) {
  if (value == 0) return {};
  const auto divisor = static_cast<uint64_t>(narrow(value));
  const auto shift = static_cast<int32_t>(std::bit_width(divisor - 1));
  const uint64_t multiplier = (((uint64_t{1} << shift) - divisor) << 32) / divisor + 1;
  return {narrow(value), static_cast<uint32_t>(multiplier), shift};
}

}  // namespace pinna::cuda
