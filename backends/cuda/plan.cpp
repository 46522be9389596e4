#include "backends/cuda/plan.h"

#include <algorithm>
#include <bit>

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

Tensor Plan::early(const Tensor& tensor) {
  if (tensor && is_being_written(tensor.buffer.get())) next_starts_early_ = false;
  return tensor;
}

void Plan::add_launch(const KernelName& name, const LaunchShape& shape, std::span<const std::byte> arguments) {
  narrow(shape.grid.x);
  if (std::max(shape.grid.y, shape.grid.z) > max_grid_height) {
    fail(ErrorCode::limit, "the op is too large for the CUDA kernel ", name.function);
  }
  const Kernel& kernel = gpu.kernel(name);
  const bool starts_early = next_starts_early_ && kernel.overlaps && launches_.back().kernel.overlaps;
  launches_.push_back({kernel, shape, {arguments.begin(), arguments.end()}, starts_early});
  next_starts_early_ = true;
}

Tensor Plan::workspace(Workspace kind, DType type, int64_t rows, int64_t cols) {
  const int64_t bytes = rows * cols * size_of(type);
  std::weak_ptr<Buffer>& latest = workspaces_.at(static_cast<size_t>(kind));
  Tensor tensor{.buffer = latest.lock(), .type = type, .rows = rows, .cols = cols, .stride = cols};
  if (tensor.buffer == nullptr || tensor.buffer->bytes < bytes) {
    latest = tensor.buffer = std::make_shared<GpuBuffer>(gpu, bytes);
    if (kind == Workspace::tickets) {
      gpu.driver.check(gpu.driver.cuMemsetD8Async(address_of(tensor), 0, bytes, gpu.stream()), "clear memory");
    }
  }
  buffers_.insert(tensor.buffer);
  written_.insert(tensor.buffer.get());
  return tensor;
}

Form form_of(Activation activation, bool rough) {
  switch (activation) {
    case Activation::none: break;
    case Activation::gelu_erf: return rough ? Form::rough_erf : Form::erf;
    case Activation::gelu_tanh: return rough ? Form::rough_tanh : Form::tanh;
    case Activation::gelu_quick: return rough ? Form::rough_quick : Form::quick;
    case Activation::gelu_ggml: return rough ? Form::rough_ggml : Form::ggml;
  }
  return Form::none;
}

TensorMap map_tiles(const Gpu& gpu, const View& view, int64_t sequences, int64_t rows, int64_t cols, TileSize tile) {
  const bool floats = view.type == Element::f32;
  const int64_t size = size_of(floats ? DType::f32 : DType::f16);
  const cuuint64_t row_bytes = std::max(view.stride, cols) * size;
  const std::array sizes{static_cast<cuuint64_t>(cols), static_cast<cuuint64_t>(rows),
                         static_cast<cuuint64_t>(sequences)};
  const std::array strides{row_bytes, rows * row_bytes};
  const std::array box{static_cast<cuuint32_t>(tile.row_bytes / size), static_cast<cuuint32_t>(tile.rows), 1U};
  const std::array steps{1U, 1U, 1U};
  const CUtensorMapDataType type = floats ? CU_TENSOR_MAP_DATA_TYPE_FLOAT32 : CU_TENSOR_MAP_DATA_TYPE_FLOAT16;
  const CUtensorMapSwizzle swizzle =
      tile.row_bytes == TileSize::swizzled_bytes ? CU_TENSOR_MAP_SWIZZLE_128B : CU_TENSOR_MAP_SWIZZLE_NONE;
  CUtensorMap map{};
  const CUresult result = gpu.driver.cuTensorMapEncodeTiled(
      &map, type, sizes.size(), view.data, sizes.data(), strides.data(), box.data(), steps.data(),
      CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle, CU_TENSOR_MAP_L2_PROMOTION_L2_256B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  gpu.driver.check(result, "describe a tensor");
  return std::bit_cast<TensorMap>(map);
}

}  // namespace pinna::cuda
