#include "scheduling/measured_rates.h"

#include <chrono>
#include <cmath>

#include "compute/cost.h"
#include "core/half.h"

namespace pinna {
namespace {

constexpr Precision precision = Precision::balanced;

struct Workload {
  int64_t m;
  int64_t n;
  int64_t k;
  int64_t streamed_megabytes;
};

// A workload must fill a device, and yet not hold up a frame on the weakest device of its kind.
Workload workload_for(DeviceKind kind) {
  if (kind == DeviceKind::discrete_gpu) return {.m = 1536, .n = 2560, .k = 1024, .streamed_megabytes = 64};
  if (kind == DeviceKind::software_gpu) return {.m = 128, .n = 128, .k = 256, .streamed_megabytes = 4};
  return {.m = 512, .n = 1024, .k = 512, .streamed_megabytes = 32};
}

// Multiplying zeros draws less power than real data does, and so may run faster.
HostMatrix noise(int64_t rows, int64_t cols) {
  constexpr uint32_t sign_and_mantissa = 0x83ff;
  const uint16_t one = float_to_f16(1);
  std::vector<uint16_t> halves(rows * cols);
  for (uint32_t index = 0; index < halves.size(); ++index) halves[index] = one | (mix_bits(index) & sign_and_mantissa);
  const auto bytes = std::as_bytes(std::span(halves));
  return {.format = WeightFormat::f16, .rows = rows, .cols = cols, .values = {bytes.begin(), bytes.end()}};
}

// Returns the shortest time of one op. The op is replayed more often in each round, until a round is long enough to
// hide the cost of a submission. Taking the shortest leaves out clocks that were still rising, and the app's frames.
double seconds_of(const Op& op, DeviceQueue& queue, const JobContext& job_context) {
  constexpr double long_enough = 1e-3;
  constexpr int long_rounds = 3;
  constexpr int max_runs = 256;
  Program program(precision);
  program.add(op);
  ScratchArena arena;
  CompiledProgram compiled = queue.compile(program, arena, job_context);
  DeviceLock device_lock(queue, job_context);
  double shortest = INFINITY;
  for (int runs = 1, rounds = 0; rounds < long_rounds;) {
    const auto start = std::chrono::steady_clock::now();
    for (int run = 0; run < runs; ++run) compiled.run();
    device_lock.device().wait();
    const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    shortest = std::min(shortest, seconds / runs);
    if (seconds >= long_enough || runs == max_runs) {
      ++rounds;
    } else {
      runs *= 4;
    }
    device_lock.yield();
  }
  return shortest;
}

Linear make_gemm(const Workload& workload, const DeviceLock& device_lock) {
  Device& device = device_lock.device();
  const Tensor x = device.tensor(DType::f16, workload.m, workload.k);
  const HostMatrix weights = noise(workload.n, workload.k);
  device.upload(weights.values.data(), x);  // M is at most N, so the weights have values enough for x.
  return {.x = x,
          .weights = device.pack(weights, precision, WeightUse::many_rows),
          .out = device.tensor(DType::f16, workload.m, workload.n)};
}

}  // namespace

Throughput measure_rates(DeviceQueue& queue, const JobContext& job_context) {
  constexpr int64_t row_floats = 1024;
  Device& device = queue.device();
  const Workload workload = workload_for(device.info().kind);
  Throughput rates = device.nominal_throughput(precision);
  {
    const Op gemm = make_gemm(workload, DeviceLock(queue, job_context));
    rates.flops = cost_of(gemm).flops / seconds_of(gemm, queue, job_context);
  }
  // The values do not matter here, so the tensor is left as it was allocated.
  const int64_t rows = (workload.streamed_megabytes << 20) / size_of(DType::f32) / row_floats;
  const Tensor x = device.tensor(DType::f32, rows, row_floats);
  rates.bytes = 2 * bytes_of(x) / seconds_of(Add{.x = x, .y = x, .out = x}, queue, job_context);
  return rates;
}

}  // namespace pinna
