// The interface that each back end implements. Ops are checked before they reach a Device, so it is a thin driver.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <span>
#include <stop_token>

#include "compute/capabilities.h"
#include "compute/matmul_support.h"
#include "compute/ops.h"
#include "core/host_matrix.h"

namespace pinna {

// Compiled ops that are ready to replay, such as a CUDA graph, a Vulkan command buffer or a list of CPU tasks.
class Executable : public Resource {};

// A device's approximate sustained rates, from which the duration of a time slice is estimated.
struct Throughput {
  double flops = 0;       // Floating-point operations a second, in large GEMMs.
  double bytes = 0;       // The bandwidth of the device's memory, in bytes a second.
  double op_seconds = 0;  // The fixed overhead of each op, such as a kernel launch.
};

// The fused kernels that a device has besides those of its matrix multiplications. The defaults say that it has none.
struct FusionSupport {
  int64_t max_residual_norm_cols = 0;
  // A gated DepthwiseConv may have this many taps, if they lie along time without stride or dilation, and if its x and
  // its output are f16 in aligned pairs.
  int64_t max_gated_conv_taps = 0;
  // A DepthwiseConv and its source may each have this many taps. The source must have one f32 input channel, 16-bit
  // arithmetic and a ReLU. The biases must be f32, and the output aligned f16, in multiples of 16 channels and with no
  // activation.
  int64_t max_stem_conv_taps = 0;
};

// Any thread may call the const members, `allocate`, `tensor` and `compile` at any time, even while another thread is
// running work. So a job can compile without holding other jobs up. The remaining members take one caller at a time,
// though not always on the same thread: DeviceLock sees to that.
//
// Work runs in the order of the calls. A failure throws an Error. The codes `out_of_memory` and `limit` leave the
// device usable, whereas after the code `device` every call may fail.
class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  virtual const DeviceInfo& info() const = 0;
  DeviceCapabilities capabilities() const { return capabilities_of(info().kind); }
  // Returns the rates that the back end expects of such a device, from its tuning table.
  virtual Throughput nominal_throughput(Precision precision) const = 0;
  // Returns the nominal rates, corrected by `calibrate`.
  Throughput throughput(Precision precision) const {
    const Throughput nominal = nominal_throughput(precision);
    return {nominal.flops * flops_correction_, nominal.bytes * bytes_correction_, nominal.op_seconds};
  }
  // Takes rates that were measured in `balanced`, before the device is shared. The other precisions keep their ratios
  // to it. A large cache can inflate the measured bandwidth, so that is only ever corrected downwards.
  void calibrate(const Throughput& measured) {
    const Throughput nominal = nominal_throughput(Precision::balanced);
    flops_correction_ = measured.flops / nominal.flops;
    bytes_correction_ = std::min(measured.bytes / nominal.bytes, 1.0);
  }
  // Returns the best type for the activations that pass from one matrix multiplication to the next.
  virtual DType activation_type(Precision precision) const = 0;
  // Describes the kernels for weights that this device has packed. Lowering fits Linear and Conv to the answer.
  virtual MatmulSupport matmul_support(const Weights& /*weights*/) const { return {}; }
  virtual FusionSupport fusion_support() const { return {}; }

  // The new buffer's contents are undefined. `bytes` may be 0.
  virtual std::shared_ptr<Buffer> allocate(int64_t bytes) = 0;
  virtual std::shared_ptr<KvCache> allocate_cache(const KvCacheShape& shape) = 0;
  // Copies a matrix to the device in the layout of its kernels. An int8 matrix stays 8 bits wide, and in `exact` it is
  // not quantised again.
  virtual std::shared_ptr<Weights> pack(const HostMatrix& matrix, Precision precision, WeightUse use) = 0;

  // Copies tensor.bytes() bytes to a dense tensor. The caller may reuse `from` as soon as the call returns, even if
  // the transfer is still queued.
  virtual void upload(const void* from, const Tensor& tensor) = 0;
  // Waits for all earlier work, and copies tensor.bytes() bytes from a dense tensor.
  virtual void download(const Tensor& tensor, void* to) = 0;
  // Starts a byte-for-byte copy between two dense tensors, which have the same size and do not overlap.
  virtual void copy(const Tensor& from, const Tensor& to) = 0;

  // Prepares ops for `run`. The ops have been checked and lowered, have rows, have buffers for all their tensors, and
  // outlive the result.
  // A device that waits for its driver to compile kernels fails as `cancelled` once `stop` is set.
  virtual std::unique_ptr<Executable> compile(std::span<const Op> ops, Precision precision,
                                              const std::stop_token& stop) = 0;
  // Starts the ops without allocating. An earlier run of the same executable may still be pending. A device that works
  // on the caller's thread polls `stop`, and skips the remaining work once `stop` is set.
  virtual void run(Executable& executable, const std::atomic<bool>& stop) = 0;
  // Waits for all earlier work.
  virtual void wait() = 0;
  // Waits at least for the work that was started before the previous call of keep_up. Called after each slice, this
  // bounds the queue at two slices and still leaves a GPU with work to do.
  virtual void keep_up() { wait(); }

  // Allocates a dense tensor in a buffer of its own.
  Tensor tensor(DType type, int64_t rows, int64_t cols) {
    return {.buffer = allocate(rows * cols * size_of(type)), .type = type, .rows = rows, .cols = cols, .stride = cols};
  }

 private:
  double flops_correction_ = 1;
  double bytes_correction_ = 1;
};

}  // namespace pinna
