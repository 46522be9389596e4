// Turns ops into a sequence of kernel launches, from which graph.h builds a CUDA graph.
#pragma once

#include <cstddef>
#include <set>
#include <span>
#include <vector>

#include "backends/cuda/memory.h"
#include "backends/cuda/workspaces.h"
#include "compute/ops.h"

namespace pinna::cuda {

inline constexpr int64_t max_grid_height = 65535;  // CUDA's limit on a grid's y and z dimensions

struct Extent {
  int64_t x = 1;
  int64_t y = 1;
  int64_t z = 1;
};

struct LaunchShape {
  Extent grid;
  Extent block;
  int64_t shared_bytes = 0;
  int64_t cluster = 1;  // the blocks in a cluster, along x
};

struct Launch {
  Kernel kernel;
  LaunchShape shape;
  std::vector<std::byte> arguments;
  // Whether this is a programmatic dependent launch, which may start while earlier launches still run.
  bool overlaps_previous = false;
};

class Plan {
 public:
  Plan(Gpu& its_gpu, Workspaces& workspaces, Precision its_precision)
      : gpu(its_gpu), precision(its_precision), workspaces_(workspaces) {}

  void add(std::span<const Op> ops);

  template <class Arguments>
  void launch(const KernelName& name, const LaunchShape& shape, const Arguments& arguments) {
    add_launch(name, shape, std::as_bytes(std::span(&arguments, 1)));
  }

  // Declares that the next launch reads the tensor before its pdl_wait(). If an earlier op of this plan writes the
  // tensor's buffer, that launch becomes an ordinary one, which starts only after the earlier ones have finished.
  void read_before_wait(const Tensor& tensor);
  // Returns whether an earlier op of this plan writes the resource. Its kernel may still be running when the next one
  // starts.
  bool is_being_written(const Resource* resource) const { return written_.contains(resource); }

  // Returns a dense tensor in the device's workspace of this kind, for use within the op that is being added.
  Tensor workspace(WorkspaceKind kind, DType type, int64_t rows, int64_t cols);

  std::vector<Launch>& launches() { return launches_; }
  // Returns the workspace buffers that the launches use, which must outlive them.
  const std::set<std::shared_ptr<Buffer>>& buffers() const { return buffers_; }

  Gpu& gpu;
  const Precision precision;

 private:
  void note_writes(const Op& op);
  void add_launch(const KernelName& name, const LaunchShape& shape, std::span<const std::byte> arguments);

  Workspaces& workspaces_;
  std::set<std::shared_ptr<Buffer>> buffers_;
  std::vector<Launch> launches_;

  std::set<const Resource*> written_;
  bool next_may_overlap_ = false;
};

KernelActivation kernel_activation(Activation activation, bool approximate);
// Returns the approximate activation where the precision and the output's type allow it.
KernelActivation activation_for(const Plan& plan, Activation activation, const Tensor& out);
// `counts` may be left out.
FrameCounts frame_counts_of(const Plan& plan, const Tensor& counts);
Divisor divisor_of(int64_t value);

void add_op(Plan& plan, const Linear& op);
void add_op(Plan& plan, const Conv& op);
void add_op(Plan& plan, const Im2col& op);
void add_op(Plan& plan, const DepthwiseConv& op);
void add_op(Plan& plan, const Attention& op);
void add_op(Plan& plan, const CachedAttention& op);
void add_op(Plan& plan, const AttentionScores& op);
void add_op(Plan& plan, const Embed& op);
void add_op(Plan& plan, const ProcessLogits& op);
void add_op(Plan& plan, const AppendToken& op);
void add_op(Plan& plan, const BeamSelect& op);
void add_op(Plan& plan, const GatherLogprobs& op);
void add_op(Plan& plan, const LstmCell& op);
void add_op(Plan& plan, const TransducerStep& op);
void add_op(Plan& plan, const Copy& op);
void add_op(Plan& plan, const Transpose& op);
void add_op(Plan& plan, const Gather& op);
void add_op(Plan& plan, const Moments& op);
void add_op(Plan& plan, const GroupNorm& op);
void add_op(Plan& plan, const Add& op);
void add_op(Plan& plan, const Multiply& op);
void add_op(Plan& plan, const Activate& op);
void add_op(Plan& plan, const Glu& op);
void add_op(Plan& plan, const GluBackward& op);
void add_op(Plan& plan, const LayerNorm& op);
void add_op(Plan& plan, const ResidualNorm& op);
void add_op(Plan& plan, const Softmax& op);
void add_op(Plan& plan, const RowMax& op);
void add_op(Plan& plan, const LogSumExp& op);
void add_op(Plan& plan, const TopK& op);

}  // namespace pinna::cuda
