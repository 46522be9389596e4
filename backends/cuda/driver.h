// The functions of NVIDIA's driver API that the back end calls. They are looked up at run time, so the library does not
// link against the driver.
#pragma once

#include <cuda.h>

#include <string>

namespace pinna::cuda {

// cuda.h defines many of these names as macros for versioned symbols, such as cuMemcpyHtoDAsync_v2. The members and the
// lookup both use the expanded name.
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
  X(cuDriverGetVersion)            \
  X(cuEventCreate)                 \
  X(cuEventDestroy)                \
  X(cuEventQuery)                  \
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
  // Loads and initialises the driver. Fails as `unavailable` if the driver is missing or too old, or finds no GPU.
  Driver();

  // Fails with the driver's reason unless `result` is a success. `action` completes "CUDA could not ...".
  void check(CUresult result, const char* action) const;

  // Returns text such as "NVIDIA 580.82 (CUDA 13.0)".
  std::string version() const;
  int attribute(CUdevice device, CUdevice_attribute which) const;

#define PINNA_DECLARE(name) decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses): it is a name
  PINNA_CUDA_FUNCTIONS(PINNA_DECLARE)
#undef PINNA_DECLARE
};

}  // namespace pinna::cuda
