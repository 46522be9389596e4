#include "backends/cuda/gpu.h"

#include <algorithm>

#include "core/error.h"

namespace pinna::cuda {
namespace {

constexpr int hopper_ptx = 90;

// Two kernels can overlap on an SM only if they divide its memory between L1 and shared memory alike, so most kernels
// ask for the most shared memory. The row ops gain more from a large L1.
bool prefers_cache(const std::string& file) {
  return file == "elementwise" || file == "layer_norm" || file == "softmax";
}

}  // namespace

Gpu::Gpu(const Driver& its_driver, CUdevice device, KernelSet its_set)
    : driver(its_driver),
      set(its_set),
      multiprocessors(driver.attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)),
      shared_bytes_per_sm(driver.attribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR)),
      tuning(tuning_for(set)) {
  CUcontext context = nullptr;
  driver.check(driver.cuDevicePrimaryCtxRetain(&context, device), "open the GPU");
  context_ = {context, [this, device](CUcontext) { driver.cuDevicePrimaryCtxRelease(device); }};
  const Scope scope(*this);
  stream_ = own("make a stream", driver.cuStreamDestroy, driver.cuStreamCreate, CU_STREAM_NON_BLOCKING);
  keep_up_event_ = make_event();
  end_event_ = make_event();
  const CUmemPoolProps properties{.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                  .location = {CU_MEM_LOCATION_TYPE_DEVICE, device}};
  pool_ = own("make a memory pool", driver.cuMemPoolDestroy, driver.cuMemPoolCreate, &properties);
  // Loading one small module shows now, and not in the first job, whether the driver can run this build's kernels on
  // this GPU.
  module("append_token");
}

// The context's scheduling flags belong to the app, so it is the event that makes a wait sleep.
Owned<CUevent> Gpu::make_event() const {
  return own("make an event", driver.cuEventDestroy, driver.cuEventCreate,
             CU_EVENT_DISABLE_TIMING | CU_EVENT_BLOCKING_SYNC);
}

void Gpu::launch(CUgraphExec graph) const {
  driver.check(driver.cuGraphLaunch(graph, stream()), "start a graph");
  poller_.submitted(graph);
}

void Gpu::wait_for(CUevent event, GpuWait kind) const {
  CUresult result = CUDA_ERROR_NOT_READY;
  poller_.poll(kind, [&] { return (result = driver.cuEventQuery(event)) != CUDA_ERROR_NOT_READY; });
  if (result == CUDA_ERROR_NOT_READY) result = driver.cuEventSynchronize(event);
  driver.check(result, "finish its work");
}

void Gpu::wait() const {
  driver.check(driver.cuEventRecord(end_event_.get(), stream()), "finish its work");
  wait_for(end_event_.get(), GpuWait::for_all);
}

void Gpu::keep_up() const {
  wait_for(keep_up_event_.get(), GpuWait::for_earlier);
  driver.check(driver.cuEventRecord(keep_up_event_.get(), stream()), "record an event");
}

CUmodule Gpu::module(const std::string& file) {
  Owned<CUmodule>& module = modules_[file];
  if (module != nullptr) return module.get();
  const void* fatbin = nullptr;
  for (const Image& image : images()) {
    if (image.file == file && image.set <= set) fatbin = image.fatbin;
  }
  module = own("load its kernels", driver.cuModuleUnload, driver.cuModuleLoadData, fatbin);
  return module.get();
}

const Kernel& Gpu::kernel(const KernelName& name) {
  const std::lock_guard lock(kernels_mutex_);
  if (const auto known = kernels_.find(name.function); known != kernels_.end()) return known->second;
  constexpr const char* action = "load a kernel";
  CUfunction function = nullptr;
  driver.check(driver.cuModuleGetFunction(&function, module(name.file), name.function.c_str()), action);
  const auto attribute = [&](CUfunction_attribute which) {
    int value = 0;
    driver.check(driver.cuFuncGetAttribute(&value, which, function), action);
    return value;
  };
  const auto set_attribute = [&](CUfunction_attribute which, int value) {
    driver.check(driver.cuFuncSetAttribute(function, which, value), action);
  };
  set_attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                tuning.shared_bytes - attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES));
  if (!prefers_cache(name.file)) {
    set_attribute(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, CU_SHAREDMEM_CARVEOUT_MAX_SHARED);
  }
  return kernels_[name.function] = {function, attribute(CU_FUNC_ATTRIBUTE_PTX_VERSION) >= hopper_ptx};
}

}  // namespace pinna::cuda
