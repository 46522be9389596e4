#include "backends/vulkan/device.h"

#include "backends/vulkan/ops.h"
#include "backends/vulkan/queue.h"
#include "backends/vulkan/storage.h"

namespace pinna::vulkan {
namespace {

// For one core of a GPU.
constexpr double matrix_flops = 1.6e12;
constexpr double plain_flops = 2e11;
constexpr double memory_bytes_a_second = 1.5e10;
constexpr double dispatch_seconds = 4e-6;
constexpr Throughput software_throughput{.flops = 5e9, .bytes = 2e9, .op_seconds = 1e-4};

constexpr int64_t copy_row_bytes = int64_t{4} << 20;

Tensor as_copy_rows(const Tensor& tensor, int64_t rows) {
  Tensor words = dense_shape(DType::f32, rows, copy_row_bytes / size_of(DType::f32));
  words.buffer = tensor.buffer;
  words.offset = tensor.offset;
  return words;
}

class VulkanDevice final : public Device {
 public:
  VulkanDevice(const Adapter& adapter, const DeviceOptions& options)
      : context_(adapter, options),
        allocator_(context_),
        pipelines_(context_, options.cache_folder),
        queue_(context_) {}

  const DeviceInfo& info() const override { return context_.adapter.info; }

  Throughput throughput(Precision precision) const override {
    if (info().kind == DeviceKind::software_gpu) return software_throughput;
    const auto cores = static_cast<double>(context_.adapter.cores);
    const bool matrices = context_.limits.matrices && precision != Precision::exact;
    return {cores * (matrices ? matrix_flops : plain_flops), cores * memory_bytes_a_second, dispatch_seconds};
  }

  DType activation_type(Precision precision) const override {
    return precision == Precision::exact ? DType::f32 : DType::f16;
  }

  std::shared_ptr<Buffer> allocate(int64_t bytes) override { return allocator_.allocate(bytes); }

  std::shared_ptr<KvCache> allocate_cache(const KvCacheShape& shape) override {
    return std::make_shared<PlanarCache>(*this, context_.limits, shape);
  }

  std::shared_ptr<Weights> pack(const HostMatrix& matrix, Precision precision, WeightUse use) override {
    return std::make_shared<PackedWeights>(*this, context_.limits, matrix, precision, use);
  }

  void upload(const void* from, const Tensor& tensor) override { queue_.upload(from, tensor); }
  void download(const Tensor& tensor, void* to) override { queue_.download(tensor, to); }
  // A transfer command can be a fifth as fast as a kernel, so it takes only what is left of whole, aligned rows.
  void copy(const Tensor& from, const Tensor& to) override {
    const bool aligned = (from.offset | to.offset) % size_of(DType::f32) == 0;
    const int64_t rows = aligned ? from.bytes() / copy_row_bytes : 0;
    if (rows > 0) {
      const Op bulk = Gelu{.x = as_copy_rows(from, rows), .form = Activation::none, .out = as_copy_rows(to, rows)};
      const std::shared_ptr<Executable> executable = compile({&bulk, 1}, Precision::exact, {});
      queue_.keep({executable, from.buffer, to.buffer});
      run(*executable, false);
    }
    queue_.copy(from, to, rows * copy_row_bytes);
  }

  std::unique_ptr<Executable> compile(std::span<const Op> ops, Precision precision,
                                      const std::stop_token& stop) override {
    Recorder recorder(*this, context_, pipelines_, workspaces_, precision);
    for (const Op& op : ops) std::visit([&](const auto& specific) { record(recorder, specific); }, op);
    return recorder.finish(stop);
  }

  void run(Executable& executable, const std::atomic<bool>& /*stop*/) override {
    queue_.run(static_cast<CommandList&>(executable).commands.handle());
  }

  void wait() override { queue_.wait(); }
  void keep_up() override { queue_.keep_up(); }

 private:
  Context context_;
  Allocator allocator_;
  Pipelines pipelines_;
  Workspaces workspaces_;
  Queue queue_;  // last, since destroying it waits for the work that uses the rest
};

}  // namespace

std::unique_ptr<Device> open_device(const Adapter& adapter, const DeviceOptions& options) {
  return std::make_unique<VulkanDevice>(adapter, options);
}

}  // namespace pinna::vulkan
