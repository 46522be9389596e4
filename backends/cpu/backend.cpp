#include "backends/cpu/backend.h"

#include <cstring>

#include "backends/cpu/gemm.h"
#include "backends/cpu/kv_cache.h"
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

// Every call finishes its work before it returns, on the calling thread and the thread team, so wait() has nothing to
// do. compile(), allocate() and allocate_cache() may overlap any other call: the only state that they change is the
// scratch pool, which is thread-safe.
class CpuDevice final : public Device {
 public:
  CpuDevice(DeviceInfo info, const DeviceOptions& options)
      : info_(std::move(info)),
        kernels_(choose_kernels(options.kernel_set)),
        team_(options.threads > 0 ? options.threads : default_thread_count(), options.yields_to_app),
        scratch_(team_.size()) {}

  const DeviceInfo& info() const override { return info_; }

  Throughput nominal_throughput(Precision precision) const override {
    const Tuning& tuned = kernels_.tuning;
    // A format with 2 or 4 values in a lane is credited with half of its ideal gain over f32.
    const auto values_per_lane = static_cast<double>(kernels_.gemm(precision, WeightUse::many_rows).values_per_lane);
    return {.flops = tuned.core_f32_flops * team_.size() * (1 + values_per_lane) / 2,
            .bytes = std::min(tuned.core_bytes_per_second * team_.size(), tuned.memory_bytes_per_second),
            .op_seconds = tuned.op_overhead_seconds};
  }

  DType activation_type(Precision precision) const override {
    return precision == Precision::exact ? DType::f32 : DType::f16;
  }

  MatmulSupport matmul_support(const Weights& weights) const override {
    return cpu::matmul_support(kernels_.tuning, static_cast<const PackedWeights&>(weights));
  }

  std::shared_ptr<Buffer> allocate(int64_t bytes) override { return std::make_shared<Memory>(bytes); }
  std::shared_ptr<KvCache> allocate_cache(const KvCacheShape& shape) override {
    return std::make_shared<CpuKvCache>(shape);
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
    const std::shared_ptr<const ScratchPool::Buffers> scratch = scratch_.current();
    for (const Stage& stage : static_cast<const Plan&>(executable).stages()) {
      if (stop) return;
      const auto do_tile = [&](int64_t tile, int thread) {
        if (stop) return;
        const int64_t first = tile * stage.items_per_tile;
        stage.work(first, std::min(first + stage.items_per_tile, stage.items), scratch->view(thread));
      };
      team_.run(ceil_div(stage.items, stage.items_per_tile), std::cref(do_tile));
    }
  }

  void wait() override {}

 private:
  void reserve_scratch(const Plan& plan) { scratch_.reserve(plan.shared_scratch_bytes(), plan.thread_scratch_bytes()); }

  DeviceInfo info_;
  KernelSet kernels_;
  ThreadTeam team_;
  SlabAllocator slabs_;
  ScratchPool scratch_;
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
