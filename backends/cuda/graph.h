// A plan's launches as a CUDA graph. The graph is built node by node, because stream capture would restrict the app's
// own CUDA calls, and the calls of other threads on Pinna's stream.
#pragma once

#include "backends/cuda/plan.h"
#include "compute/device.h"

namespace pinna::cuda {

class Graph : public Executable {
 public:
  explicit Graph(Plan& plan);

  void start() const;

 private:
  const Gpu& gpu_;
  std::set<std::shared_ptr<Buffer>> workspaces_;
  Owned<CUgraphExec> executable_;
};

// Launches a plan's kernels one by one, without a graph. This suits work that runs only once. It does not support
// clusters.
void start_directly(Plan& plan);

}  // namespace pinna::cuda
