// Turns kernels into a command buffer that can be replayed: a dispatch for each, with barriers between.
#pragma once

#include <array>

#include "backends/vulkan/pipelines.h"
#include "compute/device.h"

namespace pinna::vulkan {

// Memory that the dispatches of one op pass to each other. Work runs in order, so all executables share it.
enum class Workspace {
  first,
  second,
  counters,  // zeros between dispatches
};
using Workspaces = std::array<std::shared_ptr<Buffer>, 3>;

// Where a tensor's rows start, within an aligned quad.
struct QuadPhase {
  int64_t offset = 0;
  int64_t stride = 0;

  bool operator==(const QuadPhase&) const = default;
  bool shifted() const { return *this != QuadPhase{}; }
};

QuadPhase phase_of(const Tensor& tensor);

struct Grid {
  int64_t groups = 1;
  int64_t threads = 1;  // in each
  QuadPhase phase;      // of the tensor that the kernel shifts its quads to suit, if it does
};

// Some neighbouring rows of an op.
struct RowRun {
  int64_t first = 0;
  int64_t count = 0;

  // Passes on a tensor that was left out.
  Tensor of(const Tensor& tensor) const { return tensor ? tensor.row_range(first, count) : tensor; }
};

// Whether every row starts and ends at a multiple of so many elements.
bool is_aligned(const Tensor& tensor, int64_t elements);

class CommandList : public Executable {
 public:
  explicit CommandList(const Context& context) : commands(context) {}

  std::vector<std::shared_ptr<Buffer>> workspaces;
  Owned<VkDescriptorPool> descriptors;
  Commands commands;
};

class Recorder {
 public:
  Recorder(Device& device, const Context& context, Pipelines& pipelines, Workspaces& workspaces,
           Precision its_precision);

  template <class Kernel>
  void dispatch(const Shader<Kernel>& shader, const std::type_identity_t<Kernel>& kernel, const Grid& grid) {
    add_dispatch(shader, kernel.tensors(), kernel.own_constants(), std::as_bytes(std::span(&kernel.parameters, 1)),
                 grid);
  }

  // A dense tensor that lasts until the same workspace is asked for again.
  Tensor workspace(Workspace which, DType type, int64_t rows, int64_t cols);
  // Cuts the first tensor's rows into runs, each a multiple of `together`, in which every tensor fits a binding. The
  // tensors need no buffers.
  std::vector<RowRun> split_rows(std::initializer_list<Tensor> tensors, int64_t together = 1) const;
  // For kernels that give each thread one item.
  Grid grid_for(int64_t items) const;

  std::unique_ptr<CommandList> finish(const std::stop_token& stop);

  const Limits& limits;
  const int64_t cores;
  const Precision precision;

 private:
  struct Dispatch {
    Pipelines::Key pipeline;
    std::vector<VkDescriptorBufferInfo> bindings;
    std::array<uint32_t, max_parameter_bytes / sizeof(uint32_t)> parameters{};
    int64_t groups = 0;
  };

  void add_dispatch(const ShaderCode& shader, const std::vector<Tensor>& tensors, std::vector<Constant> constants,
                    std::span<const std::byte> parameters, const Grid& grid);
  void bind(Dispatch& dispatch, const Tensor& tensor) const;
  VkDescriptorSet describe(const Dispatch& dispatch) const;

  Device& device_;
  const Context& context_;
  Pipelines& pipelines_;
  Workspaces& workspaces_;
  std::unique_ptr<CommandList> list_;
  std::vector<Dispatch> dispatches_;
};

// The shape of a dense tensor, for Recorder::split_rows.
inline Tensor dense_shape(DType type, int64_t rows, int64_t cols) {
  return {.type = type, .rows = rows, .cols = cols, .stride = cols};
}

}  // namespace pinna::vulkan
