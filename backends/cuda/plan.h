// Ops on their way to becoming a chain of kernel launches.
#pragma once

#include <array>
#include <cstddef>
#include <set>
#include <span>
#include <vector>

#include "backends/cuda/memory.h"
#include "compute/ops.h"

namespace pinna::cuda {

inline constexpr int64_t max_grid_height = 65535;  // along y and z

struct Extent {
  int64_t x = 1;
  int64_t y = 1;
  int64_t z = 1;
};

struct LaunchShape {
  Extent grid;
  Extent block;
  int64_t shared_bytes = 0;
  int64_t cluster = 1;  // along x
};

struct Launch {
  Kernel kernel;
  LaunchShape shape;
  std::vector<std::byte> arguments;
  bool starts_early = false;  // while the launches before it still run
};

// Memory that lasts from one launch of an op to the next. All ops of a device share each kind.
enum class Workspace { normed, input, weights, bias, result, keys, tickets, count };
using Workspaces = std::array<std::weak_ptr<Buffer>, static_cast<size_t>(Workspace::count)>;

class Plan {
 public:
  Plan(Gpu& its_gpu, Workspaces& workspaces, Precision its_precision)
      : gpu(its_gpu), precision(its_precision), workspaces_(workspaces) {}

  void add(const Op& op);

  template <class Arguments>
  void launch(const KernelName& name, const LaunchShape& shape, const Arguments& arguments) {
    add_launch(name, shape, std::as_bytes(std::span(&arguments, 1)));
  }

  // The next launch reads this before it awaits the earlier ones. If they write it, the launch starts after them.
  Tensor early(const Tensor& tensor);
  // Whether launches that may still be running write the resource.
  bool is_being_written(const Resource* resource) const { return written_.contains(resource); }

  // A dense tensor. Tickets start as zeros, and a kernel must leave them so.
  Tensor workspace(Workspace kind, DType type, int64_t rows, int64_t cols);

  std::vector<Launch>& launches() { return launches_; }
  // The workspaces that the launches use.
  const std::set<std::shared_ptr<Buffer>>& buffers() const { return buffers_; }

  Gpu& gpu;
  const Precision precision;

 private:
  void add_launch(const KernelName& name, const LaunchShape& shape, std::span<const std::byte> arguments);

  Workspaces& workspaces_;
  std::set<std::shared_ptr<Buffer>> buffers_;
  std::vector<Launch> launches_;

  std::set<const Resource*> written_;
  bool next_starts_early_ = false;
};

Form form_of(Activation activation, bool rough);

// Tiles whose rows are 128 bytes long are swizzled in shared memory.
struct TileSize {
  static constexpr int64_t swizzled_bytes = 128;

  int64_t rows = 0;
  int64_t row_bytes = swizzled_bytes;
};

// For the copy engine: `sequences` of `rows` x `cols`, f16 or f32, that lie end to end.
TensorMap map_tiles(const Gpu& gpu, const View& view, int64_t sequences, int64_t rows, int64_t cols, TileSize tile);

// Converts `from` to `to`'s type, with zeros in any further columns.
void add_copy(Plan& plan, const Tensor& from, const Tensor& to);

void add_op(Plan& plan, const Linear& op);
void add_op(Plan& plan, const Conv1d& op);
void add_op(Plan& plan, const Attention& op);
void add_op(Plan& plan, const CachedAttention& op);
void add_op(Plan& plan, const AttentionScores& op);
void add_op(Plan& plan, const Embed& op);
void add_op(Plan& plan, const ProcessLogits& op);
void add_op(Plan& plan, const AppendToken& op);
void add_op(Plan& plan, const BeamSelect& op);
void add_op(Plan& plan, const GatherLogprobs& op);
void add_op(Plan& plan, const Add& op);
void add_op(Plan& plan, const Gelu& op);
void add_op(Plan& plan, const Geglu& op);
void add_op(Plan& plan, const GegluBackward& op);
void add_op(Plan& plan, const LayerNorm& op);
void add_op(Plan& plan, const Softmax& op);
void add_op(Plan& plan, const RowMax& op);
void add_op(Plan& plan, const LogSumExp& op);

}  // namespace pinna::cuda
