// A plan as a CUDA graph. It is built node by node: capturing a stream would restrict the host app's own CUDA calls.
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

// For work that runs only once, and needs no clusters.
void start_directly(Plan& plan);

}  // namespace pinna::cuda
