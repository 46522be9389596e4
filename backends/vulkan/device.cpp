#include "backends/vulkan/device.h"

#include "backends/vulkan/gemm_tiling.h"
#include "backends/vulkan/kv_cache.h"
#include "backends/vulkan/ops.h"
#include "backends/vulkan/quantise.h"
#include "backends/vulkan/queue.h"
#include "backends/vulkan/weights.h"

namespace pinna::vulkan {
namespace {

// Device::copy views its tensors as rows of this many bytes.
constexpr int64_t copy_row_bytes = int64_t{4} << 20;

Tensor as_copy_rows(const Tensor& tensor, int64_t rows) {
  Tensor words = dense_shape(DType::f32, rows, copy_row_bytes / size_of(DType::f32));
  words.buffer = tensor.buffer;
  words.offset = tensor.offset;
  return words;
}

// `compile` and `allocate` use only the allocator, the pipelines and the workspaces, which lock for themselves, so any
// thread may call them at any time. The members that use the queue take one caller at a time.
class VulkanDevice final : public Device {
 public:
  VulkanDevice(const Adapter& adapter, const DeviceOptions& options)
      : context_(adapter, options),
        allocator_(context_),
        pipelines_(context_, options.cache_folder),
        workspaces_(context_, allocator_),
        queue_(context_) {}

  const DeviceInfo& info() const override { return context_.adapter.info; }

  Throughput nominal_throughput(Precision precision) const override {
    const RateTuning& rates = context_.target.tuning.rates;
    const double cores = rates.scale_with_cores ? static_cast<double>(context_.target.cores) : 1;
    return {.flops = cores * context_.target.kernel_set_tuning(precision).core_flops,
            .bytes = cores * rates.core_bytes_per_second,
            .op_seconds = rates.dispatch_seconds};
  }

  DType activation_type(Precision precision) const override {
    return precision == Precision::exact ? DType::f32 : DType::f16;
  }

  MatmulSupport matmul_support(const Weights& weights) const override {
    return vulkan::matmul_support(context_.target, weights.shape);
  }

  FusionSupport fusion_support() const override {
    // residual_norm.comp holds a row and the norms' parameters in registers.
    constexpr int64_t max_quads = 2;
    // gated_conv.comp holds the weights of all taps in registers.
    constexpr int64_t max_taps = 9;
    return {.max_residual_norm_cols = max_quads * quad_size * context_.target.workgroup_threads(),
            .max_gated_conv_taps = max_taps};
  }

  std::shared_ptr<Buffer> allocate(int64_t bytes) override { return allocator_.allocate(bytes); }

  std::shared_ptr<KvCache> allocate_cache(const KvCacheShape& shape) override {
    return std::make_shared<PlanarKvCache>(*this, context_.target.limits, shape);
  }

  std::shared_ptr<Weights> pack(const HostMatrix& matrix, Precision precision, WeightUse use) override {
    auto weights = std::make_shared<PackedWeights>(*this, context_.target, matrix, precision, use);
    if (!context_.target.uses_int8_gemm(weights->shape)) return weights;
    for (PackedWeights::Piece& piece : weights->pieces) {
      Recorder recorder(context_, pipelines_, workspaces_, precision);
      const PackedWeights::Piece halves = std::exchange(piece, record_weight_quantisation(recorder, *this, piece));
      const std::shared_ptr<Executable> executable = recorder.finish({});
      queue_.keep({executable, halves.values.buffer, piece.values.buffer, piece.scales.buffer});
      run(*executable, false);
    }
    return weights;
  }

  void upload(const void* from, const Tensor& tensor) override { queue_.upload(from, tensor); }
  void download(const Tensor& tensor, void* to) override { queue_.download(tensor, to); }

  // vkCmdCopyBuffer can be five times slower than a kernel. A Copy op therefore moves the whole rows of an aligned
  // tensor, and the transfer command moves only the remainder.
  void copy(const Tensor& from, const Tensor& to) override {
    const bool aligned = (from.offset | to.offset) % size_of(DType::f32) == 0;
    const int64_t rows = aligned ? from.bytes() / copy_row_bytes : 0;
    if (rows > 0) {
      const Op bulk = Copy{as_copy_rows(from, rows), as_copy_rows(to, rows)};
      const std::shared_ptr<Executable> executable = compile({&bulk, 1}, Precision::exact, {});
      queue_.keep({executable, from.buffer, to.buffer});
      run(*executable, false);
    }
    queue_.copy(from, to, rows * copy_row_bytes);
  }

  std::unique_ptr<Executable> compile(std::span<const Op> ops, Precision precision,
                                      const std::stop_token& stop) override {
    Recorder recorder(context_, pipelines_, workspaces_, precision);
    for (const Op& op : ops) std::visit([&](const auto& specific) { record(recorder, specific); }, op);
    return recorder.finish(stop);
  }

  void run(Executable& executable, const std::atomic<bool>& /*stop*/) override {
    const auto& recorded = static_cast<const VulkanExecutable&>(executable);
    for (const std::shared_ptr<ArrivalCounters>& counters : recorded.counters) {
      if (!std::exchange(counters->cleared, true)) queue_.run(counters->clear_commands.handle());
    }
    queue_.run(recorded.commands.handle());
  }

  void wait() override { queue_.wait(); }
  void keep_up() override { queue_.keep_up(); }

 private:
  Context context_;
  Allocator allocator_;
  Pipelines pipelines_;
  Workspaces workspaces_;
  // The queue is destroyed first, which waits for the work that uses the other members.
  Queue queue_;
};

}  // namespace

std::unique_ptr<Device> open_device(const Adapter& adapter, const DeviceOptions& options) {
  return std::make_unique<VulkanDevice>(adapter, options);
}

}  // namespace pinna::vulkan
