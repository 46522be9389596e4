// The back end's handles for one GPU: its primary context, a stream, a memory pool and the loaded kernels.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <type_traits>

#include "backends/cuda/driver.h"
#include "backends/cuda/images.h"
#include "backends/cuda/tuning.h"
#include "compute/polling.h"

namespace pinna::cuda {

// A driver handle that is destroyed with its owner.
template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, std::function<void(Handle)>>;

struct KernelName {
  std::string file;  // the name of the source file in kernels/, without ".cu"
  std::string function;
};

struct Kernel {
  CUfunction function = nullptr;
  // Whether the kernel was compiled for Hopper or later, and so supports clusters and programmatic dependent launch.
  bool has_hopper_features = false;
};

class Gpu {
 public:
  // Makes the GPU's context current on this thread until the end of the scope, and then restores the app's own.
  class Scope {
   public:
    explicit Scope(const Gpu& gpu) : driver_(gpu.driver), pushed_(driver_.cuCtxPushCurrent(gpu.context_.get())) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() {
      if (pushed_ == CUDA_SUCCESS) driver_.cuCtxPopCurrent(nullptr);
    }

   private:
    const Driver& driver_;
    CUresult pushed_;
  };

  Gpu(const Driver& its_driver, CUdevice device, KernelSet its_set);
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;

  // Calls create(&handle, arguments...) and returns the handle, which may be destroyed on any thread. `action` names
  // the step in an error message.
  template <class Handle, class... Parameters, class... Arguments>
  Owned<Handle> own(const char* action, CUresult (*destroy)(Handle), CUresult (*create)(Handle*, Parameters...),
                    Arguments... arguments) const {
    Handle handle = nullptr;
    driver.check(create(&handle, arguments...), action);
    return {handle, [this, destroy](Handle done) {
              const Scope scope(*this);
              destroy(done);
            }};
  }

  CUstream stream() const { return stream_.get(); }
  CUmemoryPool pool() const { return pool_.get(); }
  Owned<CUevent> make_event() const;
  void launch(CUgraphExec graph) const;
  // Waits for an event, or for all earlier work. compute/polling.h says how.
  void wait_for(CUevent event, GpuWait kind) const;
  void wait() const;
  // Waits for the work that was in the stream at the previous call, so that later work keeps the GPU busy meanwhile.
  void keep_up() const;

  // Returns a kernel, and loads its module on first use. Any thread may call this, and the result stays valid.
  const Kernel& kernel(const KernelName& name);

  const Driver driver;
  const KernelSet set;
  const int multiprocessors;
  const int shared_bytes_per_sm;
  const Tuning& tuning;

 private:
  // The caller must hold `kernels_mutex_`, except in the constructor.
  CUmodule module(const std::string& file);

  Owned<CUcontext> context_;
  Owned<CUstream> stream_;
  Owned<CUevent> keep_up_event_;  // recorded by each call of keep_up
  Owned<CUevent> end_event_;      // recorded by each call of wait
  mutable GpuPoller poller_;
  Owned<CUmemoryPool> pool_;
  std::mutex kernels_mutex_;  // guards modules_ and kernels_
  std::map<std::string, Owned<CUmodule>> modules_;
  std::map<std::string, Kernel> kernels_;
};

}  // namespace pinna::cuda
