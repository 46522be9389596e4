// A fake device that computes nothing, and records the slices that it is asked to run.
#pragma once

#include <vector>

#include "compute/device.h"

namespace pinna::test {

class RecordingDevice : public Device {
 public:
  struct Slice : Executable {
    explicit Slice(size_t its_ops) : ops(its_ops) {}
    size_t ops;
  };

  explicit RecordingDevice(DeviceKind kind = DeviceKind::cpu) : info_{.kind = kind} {}

  const DeviceInfo& info() const override { return info_; }
  Throughput nominal_throughput(Precision /*precision*/) const override {
    return {.flops = 1e9, .bytes = 1e6, .op_seconds = 1e-3};
  }
  DType activation_type(Precision /*precision*/) const override { return DType::f16; }
  MatmulSupport matmul_support(const Weights& /*weights*/) const override { return support; }
  FusionSupport fusion_support() const override { return fusion; }

  std::shared_ptr<Buffer> allocate(int64_t bytes) override { return std::make_shared<Buffer>(bytes); }
  std::shared_ptr<KvCache> allocate_cache(const KvCacheShape& shape) override {
    return std::make_shared<KvCache>(shape);
  }
  std::shared_ptr<Weights> pack(const HostMatrix& matrix, Precision precision, WeightUse use) override {
    return std::make_shared<Weights>(WeightsShape{matrix.rows, matrix.cols, precision, use});
  }

  void upload(const void* /*from*/, const Tensor& /*tensor*/) override {}
  void download(const Tensor& /*tensor*/, void* /*to*/) override {}
  void copy(const Tensor& /*from*/, const Tensor& /*to*/) override {}

  std::unique_ptr<Executable> compile(std::span<const Op> ops, Precision /*precision*/,
                                      const std::stop_token& /*stop*/) override {
    on_compile();
    return std::make_unique<Slice>(ops.size());
  }
  void run(Executable& executable, const std::atomic<bool>& /*stop*/) override {
    slices_run.push_back(static_cast<Slice&>(executable).ops);
  }
  void wait() override { on_wait(); }

  std::vector<size_t> slices_run;  // The number of ops in each slice, in the order of the runs.
  MatmulSupport support;
  FusionSupport fusion;
  std::function<void()> on_compile = [] {};
  std::function<void()> on_wait = [] {};

 private:
  DeviceInfo info_;
};

}  // namespace pinna::test
