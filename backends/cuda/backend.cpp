#include "backends/cuda/backend.h"

#include <algorithm>
#include <cstring>

#include "backends/cuda/graph.h"
#include "backends/cuda/staging.h"
#include "core/error.h"
#include "core/integers.h"

namespace pinna::cuda {
namespace {

constexpr int turing = 75;
constexpr int ampere = 80;
constexpr int hopper = 90;

constexpr const char* name_of(KernelSet set) {
  if (set == KernelSet::hopper) return "hopper";
  return set == KernelSet::mma ? "mma" : "turing";
}

// The best first.
std::vector<KernelSet> kernel_sets_of(const Driver& driver, CUdevice device) {
  const int capability = 10 * driver.attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                         driver.attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  std::vector<KernelSet> sets;
  if (capability == hopper && images().back().set == KernelSet::hopper) sets.push_back(KernelSet::hopper);
  if (capability >= ampere) sets.push_back(KernelSet::mma);
  if (capability >= turing) sets.push_back(KernelSet::turing);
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
  for (const KernelSet set : kernel_sets_of(driver, device)) info.kernel_sets.emplace_back(name_of(set));
  return info;
}

// Of large products on tensor cores, and of memory.
Throughput estimate_throughput(const Gpu& gpu, CUdevice device) {
  const auto attribute = [&](CUdevice_attribute which) {
    return static_cast<double>(gpu.driver.attribute(device, which));
  };
  // Sustained for each multiprocessor and cycle. A GeForce sums in f32 at a quarter of a data-centre GPU's rate.
  const double flops = gpu.set == KernelSet::hopper ? 2000 : 400;
  const double peak_bytes = 2e3 * attribute(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE) *
                            attribute(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8;
  constexpr double least_bytes = 50e9;  // for GPUs that do not tell their memory's clock
  return {.flops = flops * gpu.multiprocessors * 1e3 * attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE),
          .bytes = std::max(least_bytes, 0.85 * peak_bytes),
          .op_seconds = 2e-6};
}

// As WeightsView has it.
void pack_quantised_row(const HostMatrix& matrix, int64_t row, uint16_t* out) {
  const int64_t blocks = matrix.cols / quantised_block;
  std::memcpy(out, &matrix.values[row * matrix.cols], matrix.cols);
  out += matrix.cols / sizeof *out;
  for (int64_t block = row * blocks; block < (row + 1) * blocks; ++block) {
    *out++ = matrix.scales[block];
    *out++ = matrix.minimums.empty() ? 0 : matrix.minimums[block];
  }
}

class CudaDevice : public Device {
 public:
  CudaDevice(const Driver& driver, CUdevice device, DeviceInfo info, KernelSet set)
      : info_(std::move(info)),
        gpu_(driver, device, set),
        throughput_(estimate_throughput(gpu_, device)),
        staging_(gpu_) {}

  ~CudaDevice() override {
    const Gpu::Scope scope(gpu_);
    gpu_.driver.cuStreamSynchronize(gpu_.stream());
  }

  const DeviceInfo& info() const override { return info_; }

  Throughput throughput(Precision precision) const override {
    const double slowdown = gpu_.set == KernelSet::hopper ? 25 : 5;  // without tensor cores
    if (precision != Precision::exact) return throughput_;
    return {throughput_.flops / slowdown, throughput_.bytes, 10 * throughput_.op_seconds};
  }

  DType activation_type(Precision precision) const override {
    return precision == Precision::exact ? DType::f32 : DType::f16;
  }

  std::shared_ptr<Buffer> allocate(int64_t bytes) override {
    const Gpu::Scope scope(gpu_);
    return std::make_shared<GpuBuffer>(gpu_, bytes);
  }

  std::shared_ptr<KvCache> allocate_cache(const KvCacheShape& shape) override {
    const Gpu::Scope scope(gpu_);
    return std::make_shared<GpuCache>(gpu_, shape);
  }

  std::shared_ptr<Weights> pack(const HostMatrix& matrix, Precision precision, WeightUse use) override {
    const Gpu::Scope scope(gpu_);
    auto weights = std::make_shared<GpuWeights>(WeightsShape{matrix.rows, matrix.cols, precision, use});
    weights->view = {.rows = narrow(matrix.rows), .cols = narrow(matrix.cols)};
    matrix.format == WeightFormat::int8 ? pack_blocks(matrix, *weights) : pack_floats(matrix, *weights);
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
    for (const Op& op : ops) plan.add(op);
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
  void pack_blocks(const HostMatrix& matrix, GpuWeights& weights) {
    constexpr int64_t piece_rows = 512;
    const int64_t row_halves = round_up(matrix.cols + matrix.cols / quantised_block * 4, vector_bytes) / 2;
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

  void pack_floats(const HostMatrix& matrix, GpuWeights& weights) {
    const DType half_type = matrix.format == WeightFormat::f16 ? DType::f16 : DType::bf16;
    Tensor values = tensor(matrix.format == WeightFormat::f32 ? DType::f32 : half_type, matrix.rows, matrix.cols);
    upload(matrix.values.data(), values);
    const bool usable = values.type == DType::f16 && values.cols == weights.padded_cols();
    if (weights.shape.precision != Precision::exact && !usable && values.bytes() > 0) {
      const Tensor packed = tensor(DType::f16, matrix.rows, weights.padded_cols());
      Plan plan(gpu_, workspaces_, weights.shape.precision);
      add_copy(plan, values, packed);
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

// A driver that fails here leaves the back end unavailable. So does a fault in an earlier kernel, which the driver
// then reports from every call for as long as the process lives.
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
  std::string reason = "there is no NVIDIA GPU";
  for (int index = 0; index < count; ++index) {
    DeviceInfo info = describe_device(driver, index);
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
    if (options.kernel_set.empty() || options.kernel_set == name_of(set)) {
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
