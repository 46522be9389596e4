// What a back end implements. Shapes are checked above it, so it is a thin driver.
#pragma once

#include <atomic>
#include <cstddef>
#include <span>
#include <stop_token>

#include "compute/capabilities.h"
#include "compute/ops.h"
#include "core/host_matrix.h"

namespace pinna {

// Ops that are ready to replay: a CUDA graph, a Vulkan command buffer, a list of CPU tasks.
class Executable : public Resource {};

// Rough sustained rates, from which programs are cut into slices.
struct Throughput {
  double flops = 0;       // a second, in large products
  double bytes = 0;       // a second, from the device's memory
  double op_seconds = 0;  // what an op takes besides
};

// One caller at a time, though not always on the same thread; the const members are for any thread at any time.
// Work runs in the order of the calls. Failures are Errors: `out_of_memory` and `limit` leave the device usable, and
// after `device` every call may fail.
class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  virtual const DeviceInfo& info() const = 0;
  DeviceCapabilities capabilities() const { return capabilities_of(info().kind); }
  virtual Throughput throughput(Precision precision) const = 0;
  // The type in which one product best hands its result to the next.
  virtual DType activation_type(Precision precision) const = 0;

  // The contents are undefined. `bytes` may be 0.
  virtual std::shared_ptr<Buffer> allocate(int64_t bytes) = 0;
  virtual std::shared_ptr<KvCache> allocate_cache(const KvCacheShape& shape) = 0;
  // An int8 matrix stays 8 bits wide, and loses nothing in `exact`.
  virtual std::shared_ptr<Weights> pack(const HostMatrix& matrix, Precision precision, WeightUse use) = 0;

  // Copies tensor.bytes() bytes to a dense tensor. `from` is free again on return, though the copy may come later.
  virtual void upload(const void* from, const Tensor& tensor) = 0;
  // Waits for all earlier work, and copies tensor.bytes() bytes from a dense tensor.
  virtual void download(const Tensor& tensor, void* to) = 0;
  // Starts a plain copy between dense tensors of the same size that do not overlap, at the full speed of the memory.
  virtual void copy(const Tensor& from, const Tensor& to) = 0;

  // The ops have been checked, none is empty, and all their tensors have buffers. They outlive the result.
  // A device that waits for its driver to compile kernels fails as `cancelled` once `stop` is set.
  virtual std::unique_ptr<Executable> compile(std::span<const Op> ops, Precision precision,
                                              const std::stop_token& stop) = 0;
  // Starts the ops, perhaps while an earlier run of the same ones is pending, and allocates nothing. A device that
  // works on the caller's thread watches `stop`, and leaves the rest undone once it is set.
  virtual void run(Executable& executable, const std::atomic<bool>& stop) = 0;
  // Waits for all earlier work.
  virtual void wait() = 0;
  // Waits at least for the work that came before the last such call, so that the rest keeps a GPU busy meanwhile.
  virtual void keep_up() { wait(); }

  // A dense tensor in a buffer of its own.
  Tensor tensor(DType type, int64_t rows, int64_t cols) {
    return {.buffer = allocate(rows * cols * size_of(type)), .type = type, .rows = rows, .cols = cols, .stride = cols};
  }
};

}  // namespace pinna
