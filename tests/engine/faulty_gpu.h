// A GPU that is really the CPU back end, and fails when it is told to.
#pragma once

#include <deque>
#include <thread>

#include "backends/backends.h"
#include "compute/cost.h"
#include "compute/device.h"
#include "core/error.h"

namespace pinna::test {

struct Faults {
  std::atomic<bool> no_driver = false;
  std::atomic<bool> fails_to_start = false;
  std::atomic<bool> fancy_kernels_fail = false;
  std::atomic<bool> miscomputes = false;
  // These are set before the device is used. The ops for which `breaks` is true do nothing, each run takes this much
  // longer, and `on_start` is called when the device is opened.
  std::function<bool(const Op&)> breaks;
  std::chrono::milliseconds delay{0};
  std::function<void()> on_start;
  std::string driver = "1.0";
  std::atomic<int> starts = 0;
  // These count down with each allocation or run, and the call that finds 0 fails. A negative value means never.
  std::atomic<int> allocations_left = -1;
  std::atomic<int> runs_left = -1;  // After a failed run, the device stays lost.

  std::atomic<double> bytes_asked = 0;  // This sums all buffers, KV caches and weights, even freed ones.
};

class FaultyDevice : public Device {
 public:
  FaultyDevice(DeviceInfo info, std::unique_ptr<Device> cpu, Faults& faults)
      : info_(std::move(info)), cpu_(std::move(cpu)), faults_(faults) {}

  const DeviceInfo& info() const override { return info_; }
  Throughput nominal_throughput(Precision precision) const override { return cpu_->throughput(precision); }
  DType activation_type(Precision precision) const override { return cpu_->activation_type(precision); }
  MatmulSupport matmul_support(const Weights& weights) const override { return cpu_->matmul_support(weights); }

  std::shared_ptr<Buffer> allocate(int64_t bytes) override {
    return with_memory(static_cast<double>(bytes)).allocate(bytes);
  }
  std::shared_ptr<KvCache> allocate_cache(const KvCacheShape& shape) override {
    return with_memory(bytes_of(shape)).allocate_cache(shape);
  }
  std::shared_ptr<Weights> pack(const HostMatrix& matrix, Precision precision, WeightUse use) override {
    return with_memory(bytes_of(WeightsShape{matrix.rows, matrix.cols, precision, use})).pack(matrix, precision, use);
  }
  std::unique_ptr<Executable> compile(std::span<const Op> ops, Precision precision,
                                      const std::stop_token& stop) override {
    if (!faults_.breaks) return with_memory(0).compile(ops, precision, stop);
    std::vector<Op>& working = kept_ops_.emplace_back();
    std::ranges::remove_copy_if(ops, std::back_inserter(working), faults_.breaks);
    return with_memory(0).compile(working, precision, stop);
  }

  void upload(const void* from, const Tensor& tensor) override { alive().upload(from, tensor); }
  void download(const Tensor& tensor, void* to) override {
    alive().download(tensor, to);
    if (faults_.miscomputes) *static_cast<float*>(to) += 1;
  }
  void copy(const Tensor& from, const Tensor& to) override { alive().copy(from, to); }
  void run(Executable& executable, const std::atomic<bool>& stop) override {
    if (faults_.runs_left-- == 0) lost_ = true;
    std::this_thread::sleep_for(faults_.delay);
    alive().run(executable, stop);
  }
  void wait() override { alive().wait(); }

 private:
  Device& alive() {
    if (lost_) fail(ErrorCode::device, "the device was lost");
    return *cpu_;
  }
  Device& with_memory(double bytes) {
    if (faults_.allocations_left-- == 0) fail(ErrorCode::out_of_memory, "the device is out of memory");
    faults_.bytes_asked += bytes;
    return alive();
  }

  const DeviceInfo info_;
  const std::unique_ptr<Device> cpu_;
  Faults& faults_;
  std::atomic<bool> lost_ = false;
  std::deque<std::vector<Op>> kept_ops_;
};

inline Backend cpu_backend() { return all_backends().back(); }

inline Backend faulty_gpu(BackendId id, DeviceKind kind, Faults& faults) {
  const auto list = [=, &faults]() -> std::vector<DeviceInfo> {
    if (faults.no_driver) fail(ErrorCode::unavailable, "there is no driver");
    return {
        {.backend = id, .name = "Faulty", .kind = kind, .kernel_sets = {"fancy", "plain"}, .driver = faults.driver}};
  };
  const auto open = [&faults](const DeviceInfo& info, const DeviceOptions& options) -> std::unique_ptr<Device> {
    ++faults.starts;
    if (faults.on_start) faults.on_start();
    if (faults.fancy_kernels_fail && options.kernel_set == "fancy") fail(ErrorCode::device, "a shader did not compile");

    if (faults.fails_to_start) fail(ErrorCode::device, "the driver did not start");
    const Backend cpu = cpu_backend();
    return std::make_unique<FaultyDevice>(info, cpu.open(cpu.list_devices().front(), {.threads = 1}), faults);
  };
  return {id, list, open};
}

}  // namespace pinna::test
