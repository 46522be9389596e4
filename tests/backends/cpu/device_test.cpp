// Device::compile and Device::allocate run without the device lock, so they must tolerate each other and a running
// plan.
#include <doctest/doctest.h>

#include <array>
#include <thread>

#include "backends/cpu/backend.h"
#include "backends/cpu/scratch.h"
#include "compute/device.h"
#include "core/error.h"

namespace pinna::cpu {
namespace {

// A Linear, compiled for `rows` rows. Its packed A lies in shared scratch, and each thread's accumulators in its own.
struct CompiledLinear {
  CompiledLinear(Device& its_device, const std::shared_ptr<Weights>& weights, int64_t rows)
      : device(its_device),
        x(device.tensor(DType::f32, rows, weights->shape.cols)),
        out(device.tensor(DType::f32, rows, weights->shape.rows)),
        ops{Linear{.x = x, .weights = weights, .out = out}},
        executable(device.compile(ops, Precision::exact, {})) {}

  // Runs the op on an input that is `value` everywhere.
  std::vector<float> run(float value) const {
    device.upload(std::vector(x.rows * x.cols, value).data(), x);
    device.run(*executable, std::atomic<bool>(false));
    std::vector<float> result(out.rows * out.cols);
    device.download(out, result.data());
    return result;
  }

  Device& device;
  Tensor x;
  Tensor out;
  std::array<Op, 1> ops;
  std::unique_ptr<Executable> executable;
};

TEST_CASE("two threads compile ever larger programs while a third runs one") {
  constexpr int64_t k = 512;
  constexpr int64_t n = 64;
  constexpr int64_t compiles_per_thread = 24;
  const std::unique_ptr<Device> device = backend().open(backend().list_devices().front(), {.threads = 2});
  const auto weights =
      device->pack(HostMatrix::from_floats(std::vector(n * k, 1.0F), n, k), Precision::exact, WeightUse::many_rows);
  const auto is_right = [](const CompiledLinear& linear, float value) {
    return linear.run(value) == std::vector(linear.out.rows * n, value * k);
  };
  const CompiledLinear running(*device, weights, 500);

  std::atomic<int> runs = 0;
  std::atomic<int> finished_compilers = 0;
  std::array<std::unique_ptr<CompiledLinear>, 2> largest;
  const auto compile_all = [&](int thread) {
    for (int64_t i = 1; i <= compiles_per_thread; ++i) {
      // Waiting for the next run spreads the compiles over many runs. Each compile makes the scratch memory grow.
      for (const int seen = runs; runs == seen;) std::this_thread::sleep_for(std::chrono::microseconds(100));
      largest.at(thread) = std::make_unique<CompiledLinear>(*device, weights, 500 + 24 * (2 * i + thread));
    }
    ++finished_compilers;
  };
  int wrong_runs = 0;
  {
    const std::jthread first(compile_all, 0);
    const std::jthread second(compile_all, 1);
    while (finished_compilers < 2) wrong_runs += is_right(running, static_cast<float>(++runs % 100)) ? 0 : 1;
  }
  CHECK(wrong_runs == 0);
  for (const auto& linear : largest) CHECK(is_right(*linear, 3));
}

TEST_CASE("scratch memory that is in use outlives a growth, and a refused growth changes nothing") {
  ScratchPool pool(2);
  pool.reserve(1000, 100);
  auto in_use = pool.current();
  const std::weak_ptr<Memory> old_shared = in_use->shared;
  pool.reserve(2000, 50);
  CHECK(pool.current()->shared->bytes == 2000);
  CHECK(pool.current()->of_threads == in_use->of_threads);
  CHECK_FALSE(old_shared.expired());
  in_use.reset();
  CHECK(old_shared.expired());

  const auto before = pool.current();
  CHECK_THROWS_AS(pool.reserve(3000, int64_t{1} << 60), Error);
  CHECK(pool.current() == before);
}

}  // namespace
}  // namespace pinna::cpu
