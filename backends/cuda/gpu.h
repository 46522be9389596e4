// One GPU as the back end holds it: the primary context, a stream, a memory pool and the loaded kernels.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <type_traits>

#include "backends/cuda/driver.h"
#include "backends/cuda/images.h"

namespace pinna::cuda {

// One of the driver's handles, with the call that gives it back.
template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, std::function<void(Handle)>>;

struct KernelName {
  std::string file;  // in kernels/, without its ending
  std::string function;
};

struct Kernel {
  CUfunction function = nullptr;
  // It was compiled for Hopper or later, so it can run in clusters and start before the last kernel has ended.
  bool overlaps = false;
};

class Gpu {
 public:
  // Makes the context current for a while. The caller's own, if it has one, is current again afterwards.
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

  // Calls create(&handle, arguments...). The handle may be given back on any thread.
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
  void wait() const { driver.check(driver.cuStreamSynchronize(stream()), "finish its work"); }
  void keep_up() const;

  // Loads the kernel's file when it is first wanted.
  const Kernel& kernel(const KernelName& name);

  const Driver driver;
  const KernelSet set;
  const int multiprocessors;
  const int shared_bytes;  // for a block, in this set

 private:
  CUmodule module(const std::string& file);

  Owned<CUcontext> context_;
  Owned<CUstream> stream_;
  Owned<CUevent> mark_;  // where keep_up was last called
  Owned<CUmemoryPool> pool_;
  std::map<std::string, Owned<CUmodule>> modules_;
  std::map<std::string, Kernel> kernels_;
};

}  // namespace pinna::cuda
