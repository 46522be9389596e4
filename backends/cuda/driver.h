// The functions of NVIDIA's driver that the back end calls, found at run time.
#pragma once

#include <cuda.h>

namespace pinna::cuda {

// cuda.h defines many of these names as macros for their current versions, which are then what is declared and found.
#define PINNA_CUDA_FUNCTIONS(X)    \
  X(cuCtxPopCurrent)               \
  X(cuCtxPushCurrent)              \
  X(cuDeviceGet)                   \
  X(cuDeviceGetAttribute)          \
  X(cuDeviceGetCount)              \
  X(cuDeviceGetName)               \
  X(cuDevicePrimaryCtxRelease)     \
  X(cuDevicePrimaryCtxRetain)      \
  X(cuDeviceTotalMem)              \
  X(cuEventCreate)                 \
  X(cuEventDestroy)                \
  X(cuEventRecord)                 \
  X(cuEventSynchronize)            \
  X(cuFuncGetAttribute)            \
  X(cuFuncSetAttribute)            \
  X(cuGetErrorString)              \
  X(cuGraphAddDependencies_v2)     \
  X(cuGraphAddKernelNode)          \
  X(cuGraphCreate)                 \
  X(cuGraphDestroy)                \
  X(cuGraphExecDestroy)            \
  X(cuGraphInstantiateWithFlags)   \
  X(cuGraphKernelNodeSetAttribute) \
  X(cuGraphLaunch)                 \
  X(cuGraphUpload)                 \
  X(cuInit)                        \
  X(cuLaunchKernel)                \
  X(cuMemAllocFromPoolAsync)       \
  X(cuMemFreeAsync)                \
  X(cuMemFreeHost)                 \
  X(cuMemHostAlloc)                \
  X(cuMemPoolCreate)               \
  X(cuMemPoolDestroy)              \
  X(cuMemcpyDtoDAsync)             \
  X(cuMemcpyDtoHAsync)             \
  X(cuMemcpyHtoDAsync)             \
  X(cuMemsetD8Async)               \
  X(cuModuleGetFunction)           \
  X(cuModuleLoadData)              \
  X(cuModuleUnload)                \
  X(cuStreamCreate)                \
  X(cuStreamDestroy)               \
  X(cuStreamSynchronize)           \
  X(cuTensorMapEncodeTiled)

struct Driver {
  // Starts the driver. Fails as `unavailable` if it is missing or too old, or has no GPU.
  Driver();

  // Fails with the driver's reason unless `result` is a success. `action` completes "CUDA could not ...".
  void check(CUresult result, const char* action) const;

  int attribute(CUdevice device, CUdevice_attribute which) const;

#define PINNA_DECLARE(name) decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses): it is a name
  PINNA_CUDA_FUNCTIONS(PINNA_DECLARE)
#undef PINNA_DECLARE
};

}  // namespace pinna::cuda
