#include "backends/cuda/graph.h"

namespace pinna::cuda {
namespace {

constexpr const char* building = "build a graph";

CUgraphNode add_node(const Driver& driver, CUgraph graph, Launch& launch) {
  const auto& [grid, block, shared_bytes, cluster] = launch.shape;
  void* arguments = launch.arguments.data();
  CUDA_KERNEL_NODE_PARAMS parameters{.func = launch.kernel.function, .kernelParams = &arguments};
  parameters.gridDimX = grid.x;
  parameters.gridDimY = grid.y;
  parameters.gridDimZ = grid.z;
  parameters.blockDimX = block.x;
  parameters.blockDimY = block.y;
  parameters.blockDimZ = block.z;
  parameters.sharedMemBytes = shared_bytes;
  CUgraphNode node = nullptr;
  driver.check(driver.cuGraphAddKernelNode(&node, graph, nullptr, 0, &parameters), building);
  if (cluster > 1) {
    const CUkernelNodeAttrValue value{.clusterDim = {static_cast<unsigned>(cluster), 1, 1}};
    driver.check(driver.cuGraphKernelNodeSetAttribute(node, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, &value), building);
  }
  return node;
}

}  // namespace

Graph::Graph(Plan& plan) : gpu_(plan.gpu), workspaces_(plan.buffers()) {
  constexpr CUgraphEdgeData overlapping{.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
                                        .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
  const Driver& driver = gpu_.driver;
  const Owned<CUgraph> graph = gpu_.own(building, driver.cuGraphDestroy, driver.cuGraphCreate, 0);
  CUgraphNode last = nullptr;
  for (Launch& launch : plan.launches()) {
    CUgraphNode node = add_node(driver, graph.get(), launch);
    const CUgraphEdgeData* edge = launch.overlaps_previous ? &overlapping : nullptr;
    if (last != nullptr) driver.check(driver.cuGraphAddDependencies_v2(graph.get(), &last, &node, edge, 1), building);
    last = node;
  }
  executable_ = gpu_.own(building, driver.cuGraphExecDestroy, driver.cuGraphInstantiateWithFlags, graph.get(), 0);
  driver.check(driver.cuGraphUpload(executable_.get(), gpu_.stream()), building);
}

void Graph::start() const { gpu_.launch(executable_.get()); }

void start_directly(Plan& plan) {
  const Driver& driver = plan.gpu.driver;
  for (Launch& launch : plan.launches()) {
    const auto& [grid, block, shared_bytes, cluster] = launch.shape;
    void* arguments = launch.arguments.data();
    driver.check(driver.cuLaunchKernel(launch.kernel.function, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                                       shared_bytes, plan.gpu.stream(), &arguments, nullptr),
                 "start a kernel");
  }
}

}  // namespace pinna::cuda
