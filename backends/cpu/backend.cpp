#include "backends/cpu/backend.h"

#include <cstring>

#include "backends/cpu/cache.h"
#include "backends/cpu/weights.h"
#include "core/error.h"
#include "platform/cpu_features.h"
#include "platform/thread_team.h"

namespace pinna::cpu {
namespace {

KernelSet choose_kernels(const std::string& name) {
  for (const KernelSet& kernels : usable_kernel_sets()) {
    if (name.empty() || name == kernels.name) return kernels;
  }
  fail(ErrorCode::unavailable, "this processor cannot run the kernel set \"", name, "\"");
}

// Does its work on the caller's thread and its team's, so nothing is ever pending.
class CpuDevice final : public Device {
 public:
  CpuDevice(DeviceInfo info, const DeviceOptions& options)
      : info_(std::move(info)),
        kernels_(choose_kernels(options.kernel_set)),
        team_(options.threads > 0 ? options.threads : default_thread_count(), options.gives_way),
        own_scratch_(team_.size()) {}

  const DeviceInfo& info() const override { return info_; }

  Throughput throughput(Precision precision) const override {
    constexpr double core_bytes = 12e9;
    constexpr double memory_bytes = 60e9;
    const auto values_per_word = static_cast<double>(kernels_.product(precision, WeightUse::many_rows).values_per_word);
    return {.flops = kernels_.f32_flops * team_.size() * (1 + values_per_word) / 2,
            .bytes = std::min(core_bytes * team_.size(), memory_bytes),
            .op_seconds = 2e-6};
  }

  DType activation_type(Precision precision) const override {
    return precision == Precision::exact ? DType::f32 : DType::f16;
  }

  std::shared_ptr<Buffer> allocate(int64_t bytes) override { return std::make_shared<Memory>(bytes); }
  std::shared_ptr<KvCache> allocate_cache(const KvCacheShape& shape) override {
    return std::make_shared<PlaneCache>(shape);
  }

  std::shared_ptr<Weights> pack(const HostMatrix& matrix, Precision precision, WeightUse use) override {
    Plan plan(kernels_, precision, team_.size());
    auto weights = std::make_shared<PackedWeights>(matrix, use, slabs_, plan);
    reserve_scratch(plan);
    run(plan, std::atomic<bool>(false));
    return weights;
  }

  void upload(const void* from, const Tensor& tensor) override {
    if (tensor.bytes() > 0) std::memcpy(data_of(tensor), from, tensor.bytes());
  }
  void download(const Tensor& tensor, void* to) override {
    if (tensor.bytes() > 0) std::memcpy(to, data_of(tensor), tensor.bytes());
  }
  void copy(const Tensor& from, const Tensor& to) override {
    const int64_t share = ceil_div(from.bytes(), team_.size());
    team_.run(team_.size(), [&](int64_t tile, int) {
      const int64_t bytes = std::min(share, from.bytes() - tile * share);
      if (bytes > 0) std::memcpy(data_of(to) + tile * share, data_of(from) + tile * share, bytes);
    });
  }

  std::unique_ptr<Executable> compile(std::span<const Op> ops, Precision precision,
                                      const std::stop_token& /*stop*/) override {
    auto plan = std::make_unique<Plan>(kernels_, precision, team_.size());
    for (const Op& op : ops) {
      plan->start_op();
      std::visit([&](const auto& kind) { add_op(*plan, kind); }, op);
    }
    reserve_scratch(*plan);
    return plan;
  }

  void run(Executable& executable, const std::atomic<bool>& stop) override {
    for (const Stage& stage : static_cast<const Plan&>(executable).stages()) {
      if (stop) return;
      const auto do_tile = [&](int64_t tile, int thread) {
        if (stop) return;
        const int64_t first = tile * stage.items_per_tile;
        stage.work(first, std::min(first + stage.items_per_tile, stage.items),
                   {own_scratch_[thread]->data(), shared_scratch_->data()});
      };
      team_.run(ceil_div(stage.items, stage.items_per_tile), std::cref(do_tile));
    }
  }

  void wait() override {}

 private:
  // All plans use the same scratch, which only grows.
  void reserve_scratch(const Plan& plan) {
    const auto grow = [](std::unique_ptr<Memory>& memory, int64_t bytes) {
      if (!memory || memory->bytes < bytes) memory = std::make_unique<Memory>(bytes);
    };
    grow(shared_scratch_, plan.shared_bytes());
    for (std::unique_ptr<Memory>& memory : own_scratch_) grow(memory, plan.own_bytes());
  }

  DeviceInfo info_;
  KernelSet kernels_;
  ThreadTeam team_;
  Slabs slabs_;
  std::unique_ptr<Memory> shared_scratch_;
  std::vector<std::unique_ptr<Memory>> own_scratch_;
};

std::vector<DeviceInfo> list_devices() {
  DeviceInfo info{.backend = BackendId::cpu, .name = cpu_name(), .memory_bytes = physical_memory_bytes()};
  for (const KernelSet& kernels : usable_kernel_sets()) info.kernel_sets.emplace_back(kernels.name);
  return {info};
}

}  // namespace

Backend backend() {
  return {.id = BackendId::cpu,
          .list_devices = list_devices,
          .open = [](const DeviceInfo& info, const DeviceOptions& options) {
            return std::make_unique<CpuDevice>(info, options);
          }};
}

}  // namespace pinna::cpu
