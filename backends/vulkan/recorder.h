// Records kernel dispatches, with a barrier before each, into a command buffer that can be submitted many times.
#pragma once

#include <array>

#include "backends/vulkan/alignment.h"
#include "backends/vulkan/pipelines.h"
#include "backends/vulkan/workspaces.h"
#include "compute/device.h"

namespace pinna::vulkan {

// A dispatch runs `groups` workgroups of `threads` threads each.
struct Grid {
  int64_t groups = 1;
  int64_t threads = 1;
  // If the kernel shifts its quads to align them in one tensor, this is that tensor's phase.
  QuadPhase phase;
};

// A range of consecutive rows of an op.
struct RowRange {
  int64_t first = 0;
  int64_t count = 0;

  // Returns these rows of a tensor. An optional tensor that was left out stays so.
  Tensor of(const Tensor& tensor) const { return tensor ? tensor.row_range(first, count) : tensor; }
  // Returns the rows of a range of sequences that each have `rows` rows.
  RowRange times(int64_t rows) const { return {first * rows, count * rows}; }
};

class VulkanExecutable : public Executable {
 public:
  explicit VulkanExecutable(const Context& context) : commands(context) {}

  std::vector<std::shared_ptr<Buffer>> workspaces;
  std::vector<std::shared_ptr<ArrivalCounters>> counters;
  Owned<VkDescriptorPool> descriptors;
  CommandBuffer commands;
};

// A Recorder makes one executable, on one thread. Several may work at once, because none of them touches the queue.
class Recorder {
 public:
  Recorder(const Context& context, Pipelines& pipelines, Workspaces& workspaces, Precision its_precision);

  template <class Kernel>
  void dispatch(const Shader<Kernel>& shader, const std::type_identity_t<Kernel>& kernel, const Grid& grid) {
    add_dispatch(shader, kernel.tensors(), kernel.own_constants(), std::as_bytes(std::span(&kernel.parameters, 1)),
                 grid);
  }

  // Returns a dense scratch tensor, whose contents last until the next call.
  Tensor workspace(DType type, int64_t rows, int64_t cols);
  // Returns a row of `count` counters for arrival_counters.glsl.
  Tensor arrival_counters(int64_t count);
  // Splits the first tensor's rows into ranges in which every tensor fits one binding. Each range is a multiple of
  // `together` rows. Only the tensors' shapes are used, so they need no buffers.
  std::vector<RowRange> split_rows(std::initializer_list<Tensor> tensors, int64_t together = 1) const;
  // Splits a batch into ranges of sequences in which every tensor fits one binding. A sequence that is too long for
  // that gets a range to itself.
  std::vector<RowRange> split_sequences(int64_t batches, std::initializer_list<Tensor> tensors) const;
  // Returns the grid for a kernel that gives each thread one of `items` items.
  Grid grid_for(int64_t items) const;

  // Waits for the pipelines to compile, and records the command buffer. The Recorder cannot be used afterwards.
  std::unique_ptr<VulkanExecutable> finish(const std::stop_token& stop);

  const Target& target;
  const Precision precision;

 private:
  struct Dispatch {
    PipelineFuture pipeline;
    std::vector<VkDescriptorBufferInfo> bindings;
    std::array<uint32_t, max_parameter_bytes / sizeof(uint32_t)> parameters{};
    int64_t groups = 0;
  };

  void add_dispatch(const ShaderCode& shader, const std::vector<Tensor>& tensors, std::vector<SpecConstant> constants,
                    std::span<const std::byte> parameters, const Grid& grid);
  void bind(Dispatch& dispatch, const Tensor& tensor) const;
  VkDescriptorSet create_descriptor_set(const Dispatch& dispatch) const;

  const Context& context_;
  Pipelines& pipelines_;
  Workspaces& workspaces_;
  std::unique_ptr<VulkanExecutable> executable_;
  std::vector<Dispatch> dispatches_;
};

// Returns a dense tensor without a buffer, which serves as a shape for Recorder::split_rows.
inline Tensor dense_shape(DType type, int64_t rows, int64_t cols) {
  return {.type = type, .rows = rows, .cols = cols, .stride = cols};
}

}  // namespace pinna::vulkan
