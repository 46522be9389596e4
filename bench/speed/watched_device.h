// A Device that forwards every call to another, and records the memory that is allocated and the ops that are run.
#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "compute/device.h"

namespace pinna::bench {

// The uploads and ops that a device was given between two downloads.
struct Trace {
  std::vector<std::pair<std::vector<std::byte>, Tensor>> uploads;
  std::vector<Op> ops;  // Each op appears once, however often it was replayed.
};

class WatchedDevice : public Device {
 public:
  // `device` must outlive this object.
  explicit WatchedDevice(Device& device) : device_(device) {}

  // Calls `work`, and returns its uploads and ops. Each download starts a new trace.
  std::vector<Trace> trace(const std::function<void()>& work);
  // Returns the bytes of all resources that are still alive. The sizes of weights and KV caches are estimated from
  // their precision, without any padding.
  double bytes_held() const;

  const DeviceInfo& info() const override { return device_.info(); }
  Throughput nominal_throughput(Precision precision) const override { return device_.throughput(precision); }
  DType activation_type(Precision precision) const override { return device_.activation_type(precision); }
  MatmulSupport matmul_support(const Weights& weights) const override { return device_.matmul_support(weights); }
  FusionSupport fusion_support() const override { return device_.fusion_support(); }
  std::shared_ptr<Buffer> allocate(int64_t bytes) override;
  std::shared_ptr<KvCache> allocate_cache(const KvCacheShape& shape) override;
  std::shared_ptr<Weights> pack(const HostMatrix& matrix, Precision precision, WeightUse use) override;
  void upload(const void* from, const Tensor& tensor) override;
  void download(const Tensor& tensor, void* to) override;
  void copy(const Tensor& from, const Tensor& to) override { device_.copy(from, to); }
  std::unique_ptr<Executable> compile(std::span<const Op> ops, Precision precision,
                                      const std::stop_token& stop) override;
  void run(Executable& executable, const std::atomic<bool>& stop) override;
  void wait() override { device_.wait(); }
  void keep_up() override { device_.keep_up(); }

  bool skips_uploads = false;
  // This is when `run` was first called since it was last reset.
  std::optional<std::chrono::steady_clock::time_point> first_run;

 private:
  template <class Held>
  std::shared_ptr<Held> count(std::shared_ptr<Held> held, double bytes) {
    const std::lock_guard lock(mutex_);
    allocations_.emplace_back(held, bytes);
    return held;
  }

  Device& device_;
  mutable std::mutex mutex_;  // Any thread may allocate and compile, so this guards the next two members.
  std::vector<std::pair<std::weak_ptr<Resource>, double>> allocations_;
  std::map<const Executable*, std::span<const Op>> ops_;
  std::vector<Trace> traces_;  // This is empty outside a call of `trace`.
  std::vector<const Executable*> traced_;
};

}  // namespace pinna::bench
