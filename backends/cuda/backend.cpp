#include "backends/cuda/backend.h"

#include <algorithm>
#include <cstring>

#include "backends/cuda/convolution.h"
#include "backends/cuda/gemm.h"
#include "backends/cuda/graph.h"
#include "backends/cuda/kernels/sequence_arguments.h"
#include "backends/cuda/staging.h"
#include "core/error.h"
#include "core/integers.h"

namespace pinna::cuda {
namespace {

constexpr int turing_capability = 75;
constexpr int ampere_capability = 80;
constexpr int hopper_capability = 90;

// Returns the kernel sets that the GPU can run and that this build contains, fastest first.
std::vector<KernelSet> kernel_sets_of(const Driver& driver, CUdevice device) {
  const int capability = 10 * driver.attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                         driver.attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  std::vector<KernelSet> sets;
  if (capability == hopper_capability && images().back().set == KernelSet::hopper) sets.push_back(KernelSet::hopper);
  if (capability >= ampere_capability) sets.push_back(KernelSet::mma);
  if (capability >= turing_capability) sets.push_back(KernelSet::turing);
  return sets;
}

CUdevice device_at(const Driver& driver, int index) {
  CUdevice device = 0;
  driver.check(driver.cuDeviceGet(&device, index), "find the GPU");
  return device;
}

DeviceInfo describe_device(const Driver& driver, int index) {
  const CUdevice device = device_at(driver, index);
  std::array<char, 256> name{};
  size_t bytes = 0;
  driver.check(driver.cuDeviceGetName(name.data(), name.size() - 1, device), "describe the GPU");
  driver.check(driver.cuDeviceTotalMem(&bytes, device), "describe the GPU");
  const bool integrated = driver.attribute(device, CU_DEVICE_ATTRIBUTE_INTEGRATED) != 0;
  DeviceInfo info{BackendId::cuda, index, name.data(),
                  integrated ? DeviceKind::integrated_gpu : DeviceKind::discrete_gpu, static_cast<int64_t>(bytes)};
  for (const KernelSet set : kernel_sets_of(driver, device)) info.kernel_sets.emplace_back(tuning_for(set).name);
  return info;
}

// Estimates the rate of large tensor-core GEMMs and the memory bandwidth from the GPU's clocks.
Throughput estimate_throughput(const Gpu& gpu, CUdevice device) {
  const auto attribute = [&](CUdevice_attribute which) {
    return static_cast<double>(gpu.driver.attribute(device, which));
  };
  const RateTuning& rates = gpu.tuning.rates;
  constexpr double hertz_per_kilohertz = 1e3;
  constexpr double transfers_per_cycle = 2;  // the memory has a double data rate
  const double core_hertz = hertz_per_kilohertz * attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE);
  const double memory_hertz = hertz_per_kilohertz * attribute(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
  const double bus_bytes = attribute(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8;
  const double peak_bytes = transfers_per_cycle * memory_hertz * bus_bytes;
  return {.flops = rates.flops_per_sm_cycle * gpu.multiprocessors * core_hertz,
          .bytes = std::max(rates.min_bytes_per_second, rates.memory_efficiency * peak_bytes),
          .op_seconds = rates.op_seconds};
}

// Writes one int8 row in the layout that WeightsView describes: the values, then each quantisation block's scale and
// minimum.
void pack_quantised_row(const HostMatrix& matrix, int64_t row, uint16_t* out) {
  const int64_t blocks = matrix.cols / quantised_block;
  std::memcpy(out, &matrix.values[row * matrix.cols], matrix.cols);
  out += matrix.cols / sizeof *out;
  for (int64_t block = row * blocks; block < (row + 1) * blocks; ++block) {
    *out++ = matrix.scales[block];
    *out++ = matrix.minimums.empty() ? 0 : matrix.minimums[block];
  }
}

// compile() and allocate() may run on any thread, even during other calls. Each thread pushes the context on its own
// stack, the driver serialises the calls on the stream, and each graph is built by a single thread. The only state that
// they share with other calls is the loaded kernels and the workspaces, which each have a mutex.
class CudaDevice : public Device {
 public:
  CudaDevice(const Driver& driver, CUdevice device, DeviceInfo info, KernelSet set)
      : info_(std::move(info)),
        gpu_(driver, device, set),
        throughput_(estimate_throughput(gpu_, device)),
        staging_(gpu_),
        workspaces_(gpu_) {}

  ~CudaDevice() override {
    const Gpu::Scope scope(gpu_);
    gpu_.driver.cuStreamSynchronize(gpu_.stream());
  }

  const DeviceInfo& info() const override { return info_; }

  Throughput nominal_throughput(Precision precision) const override {
    const RateTuning& rates = gpu_.tuning.rates;
    if (precision != Precision::exact) return throughput_;
    return {throughput_.flops / rates.exact_slowdown, throughput_.bytes, rates.exact_op_seconds};
  }

  DType activation_type(Precision precision) const override {
    return precision == Precision::exact ? DType::f32 : DType::f16;
  }

  MatmulSupport matmul_support(const Weights& weights) const override {
    return cuda::matmul_support(gpu_, on_gpu(weights));
  }

  FusionSupport fusion_support() const override {
    return {.max_residual_norm_cols = ResidualNormArguments::max_cols,
            .max_gated_conv_taps = GatedConvArguments::max_taps,
            .max_stem_conv_taps = StemConvArguments::max_taps};
  }

  std::shared_ptr<Buffer> allocate(int64_t bytes) override {
    const Gpu::Scope scope(gpu_);
    return std::make_shared<GpuBuffer>(gpu_, bytes);
  }

  std::shared_ptr<KvCache> allocate_cache(const KvCacheShape& shape) override {
    const Gpu::Scope scope(gpu_);
    return std::make_shared<GpuKvCache>(gpu_, shape);
  }

  std::shared_ptr<Weights> pack(const HostMatrix& matrix, Precision precision, WeightUse use) override {
    const Gpu::Scope scope(gpu_);
    auto weights = std::make_shared<GpuWeights>(WeightsShape{matrix.rows, matrix.cols, precision, use});
    weights->view = {.rows = narrow(matrix.rows), .cols = narrow(matrix.cols)};
    if (matrix.format == WeightFormat::int8) {
      pack_int8(matrix, *weights);
    } else {
      pack_floats(matrix, *weights);
    }
    // For weights as narrow as the implicit GEMM takes, quantising x would cost more than int8 saves.
    if (suits_int8_gemm(weights->shape) && !suits_implicit_gemm(weights->shape)) repack_for_int8_gemm(*weights);
    return weights;
  }

  void upload(const void* from, const Tensor& tensor) override {
    const Gpu::Scope scope(gpu_);
    staging_.upload(from, address_of(tensor), tensor.bytes());
  }

  void download(const Tensor& tensor, void* to) override {
    const Gpu::Scope scope(gpu_);
    staging_.download(address_of(tensor), to, tensor.bytes());
  }

  void copy(const Tensor& from, const Tensor& to) override {
    const Gpu::Scope scope(gpu_);
    gpu_.driver.check(gpu_.driver.cuMemcpyDtoDAsync(address_of(to), address_of(from), from.bytes(), gpu_.stream()),
                      "copy on the GPU");
  }

  std::unique_ptr<Executable> compile(std::span<const Op> ops, Precision precision,
                                      const std::stop_token& /*stop*/) override {
    const Gpu::Scope scope(gpu_);
    Plan plan(gpu_, workspaces_, precision);
    plan.add(ops);
    return std::make_unique<Graph>(plan);
  }

  void run(Executable& executable, const std::atomic<bool>& /*stop*/) override {
    const Gpu::Scope scope(gpu_);
    static_cast<const Graph&>(executable).start();
  }

  void wait() override {
    const Gpu::Scope scope(gpu_);
    gpu_.wait();
  }

  void keep_up() override {
    const Gpu::Scope scope(gpu_);
    gpu_.keep_up();
  }

 private:
  void pack_int8(const HostMatrix& matrix, GpuWeights& weights) {
    constexpr int64_t piece_rows = 512;  // the rows that are packed on the host and uploaded at a time
    constexpr int64_t scale_and_minimum_bytes = 2 * sizeof(uint16_t);
    const int64_t row_halves =
        round_up(matrix.cols + matrix.cols / quantised_block * scale_and_minimum_bytes, vector_bytes) / 2;
    const Tensor packed = tensor(DType::f16, matrix.rows, row_halves);
    std::vector<uint16_t> piece(piece_rows * row_halves);
    for (int64_t first = 0; first < matrix.rows; first += piece_rows) {
      const int64_t count = std::min(piece_rows, matrix.rows - first);
      for (int64_t row = 0; row < count; ++row) pack_quantised_row(matrix, first + row, &piece[row * row_halves]);
      upload(piece.data(), packed.row_range(first, count));
    }
    weights.buffer = packed.buffer;
    weights.view.values = {pointer_to(packed), 2 * row_halves, Element::int8};
  }

  void repack_for_int8_gemm(GpuWeights& weights) {
    const int64_t rows = weights.shape.rows;
    const int64_t padded_cols = weights.padded_cols();
    Plan plan(gpu_, workspaces_, Precision::fast);
    const Tensor halves = weights.view.values.type == Element::int8 ? add_dequantisation(plan, weights)
                                                                    : Tensor{.buffer = weights.buffer,
                                                                             .type = DType::f16,
                                                                             .rows = rows,
                                                                             .cols = padded_cols,
                                                                             .stride = padded_cols};
    const Int8Operand packed{tensor(DType::f16, rows, int8_pairs_for(padded_cols)),
                             tensor(DType::f32, 1, round_up(rows, fragment_pair_cols))};
    add_quantisation(plan, halves, {}, packed);
    start_directly(plan);
    weights.buffer = packed.pairs.buffer;
    weights.view = weights_view_of(packed.pairs);
    weights.row_scales = packed.scales;
  }

  void pack_floats(const HostMatrix& matrix, GpuWeights& weights) {
    const DType half_type = matrix.format == WeightFormat::f16 ? DType::f16 : DType::bf16;
    Tensor values = tensor(matrix.format == WeightFormat::f32 ? DType::f32 : half_type, matrix.rows, matrix.cols);
    upload(matrix.values.data(), values);
    const bool usable = values.type == DType::f16 && values.cols == weights.padded_cols();
    if (!weights.is_exact() && !usable && values.bytes() > 0) {
      const Tensor packed = tensor(DType::f16, matrix.rows, weights.padded_cols());
      Plan plan(gpu_, workspaces_, weights.shape.precision);
      add_op(plan, Copy{values, packed});
      start_directly(plan);
      values = packed;
    }
    weights.buffer = values.buffer;
    weights.view.values = {pointer_to(values), values.stride, view_of(values).type};
  }

  DeviceInfo info_;
  Gpu gpu_;
  Throughput throughput_;
  Staging staging_;
  Workspaces workspaces_;
};

// Reports a driver failure during start-up as `unavailable`, so that the engine tries another back end. This includes a
// fault in an earlier kernel, which the driver returns from every call for the rest of the process.
template <class Start>
auto or_unavailable(Start start) {
  try {
    return start();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::device) throw;
    fail(ErrorCode::unavailable, error.what());
  }
}

std::vector<DeviceInfo> list_devices() {
  const Driver driver;
  int count = 0;
  driver.check(driver.cuDeviceGetCount(&count), "count the GPUs");
  std::vector<DeviceInfo> devices;
  const std::string version = driver.version();
  std::string reason = "there is no NVIDIA GPU";
  for (int index = 0; index < count; ++index) {
    DeviceInfo info = describe_device(driver, index);
    info.driver = version;
    if (info.kernel_sets.empty()) {
      reason = concat("the ", info.name, " is older than Turing (GeForce 16 and 20)");
    } else {
      devices.push_back(std::move(info));
    }
  }
  if (devices.empty()) fail(ErrorCode::unavailable, reason);
  return devices;
}

std::unique_ptr<Device> open_device(const DeviceInfo& info, const DeviceOptions& options) {
  const Driver driver;
  const CUdevice device = device_at(driver, info.index);
  for (const KernelSet set : kernel_sets_of(driver, device)) {
    if (options.kernel_set.empty() || options.kernel_set == tuning_for(set).name) {
      return std::make_unique<CudaDevice>(driver, device, info, set);
    }
  }
  fail(ErrorCode::unavailable, "the ", info.name, " cannot run the CUDA kernels \"", options.kernel_set, "\"");
}

}  // namespace

Backend backend() {
  return {
      .id = BackendId::cuda,
      .list_devices = [] { return or_unavailable(list_devices); },
      .open = [](const DeviceInfo& info,
                 const DeviceOptions& options) { return or_unavailable([&] { return open_device(info, options); }); }};
}

}  // namespace pinna::cuda
