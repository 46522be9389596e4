// The self-test, the timing, and what is remembered of them from one process to the next.
#include "engine/device_pool.h"

#include <doctest/doctest.h>

#include "engine/faulty_gpu.h"
#include "platform/cache_file.h"
#include "support/temporary_folder.h"

namespace pinna::test {
namespace {

using namespace std::chrono_literals;

struct Choice : Listener {
  void on_progress(float /*fraction*/, int64_t /*to_ms*/) override {}
  void on_warning(std::string message) override { warnings += message + "\n"; }
  bool warns_of(const char* phrase) const { return warnings.find(phrase) != std::string::npos; }

  BackendId backend = BackendId::cpu;
  Throughput rates;
  std::string warnings;
};

// Each call stands for a new run of the app.
Choice choose(Faults& faults, DeviceKind kind, const std::string& cache_folder = "", const DeviceChoice& wanted = {}) {
  DevicePool pool({faulty_gpu(BackendId::vulkan, kind, faults), cpu_backend()},
                  {.threads = 1, .cache_folder = cache_folder}, 0);
  Choice choice;
  const auto use = [&](const std::shared_ptr<DeviceQueue>& queue) {
    choice.backend = queue->device().info().backend;
    choice.rates = queue->device().throughput(Precision::balanced);
  };
  pool.use_device(wanted, use, choice, {});
  return choice;
}

template <class Kind, class Test>
std::function<bool(const Op&)> ops_where(Test test) {
  return [test](const Op& op) { return std::holds_alternative<Kind>(op) && test(std::get<Kind>(op)); };
}

TEST_CASE("the self-test names each kind of kernel that is broken") {
  const auto is_8_bit = [](const Linear& op) { return op.weights->shape.precision == Precision::fast; };
  const std::pair<const char*, std::function<bool(const Op&)>> cases[] = {
      {"large GEMM", ops_where<Linear>([](const Linear& op) { return op.x.rows >= 300 && op.residual; })},
      {"large 8-bit GEMM, 8-bit GEMV",
       ops_where<Linear>([&](const Linear& op) { return is_8_bit(op) && op.residual; })},
      {"GEMV of beams", ops_where<Linear>([](const Linear& op) { return op.x.rows == 5 && op.norm; })},
      {"split-K GEMM", ops_where<Linear>([](const Linear& op) { return op.x.cols == 2048; })},
      {"attention", ops_where<Attention>([](const Attention& op) { return op.out.type == DType::f16; })},
      {"relative attention", ops_where<Attention>([](const Attention& op) { return op.positions.rows > 0; })},
      {"split-KV attention",
       ops_where<CachedAttention>([](const CachedAttention& op) { return op.cache->shape.positions >= 1000; })}};
  for (const auto& [names, breaks] : cases) {
    Faults faults;
    faults.breaks = breaks;
    const Choice choice = choose(faults, DeviceKind::integrated_gpu);
    CHECK(choice.backend == BackendId::cpu);
    CHECK_MESSAGE(choice.warns_of(concat("wrong results in: ", names).c_str()), choice.warnings);
  }
}

TEST_CASE("a slow GPU is credited with its measured rate, and if it is integrated, the CPU is chosen") {
  Faults faults;
  faults.delay = 200ms;
  const Choice named = choose(faults, DeviceKind::integrated_gpu, "", {BackendId::vulkan});
  CHECK(named.backend == BackendId::vulkan);
  CHECK(named.rates.flops <= 2.0 * 512 * 1024 * 512 / 0.2);  // The timed GEMM cannot have taken less than the delay.

  const TemporaryFolder cache;
  CHECK(choose(faults, DeviceKind::integrated_gpu, cache.path()).warns_of("slower than the CPU"));
  faults.starts = 0;
  CHECK(choose(faults, DeviceKind::integrated_gpu, cache.path()).backend == BackendId::cpu);
  CHECK(faults.starts == 0);
}

TEST_CASE("an integrated GPU that is faster than the CPU is chosen") {
  const TemporaryFolder cache;
  Faults faults;
  DriverHistory::Key faster =
      DriverHistory::key(faulty_gpu(BackendId::vulkan, DeviceKind::integrated_gpu, faults).list_devices()[0], "faster");
  faster.version += " 1";
  DriverHistory(cache.path()).recall(faster, [] { return "gpu"; });
  CHECK(choose(faults, DeviceKind::integrated_gpu, cache.path()).backend == BackendId::vulkan);
}

TEST_CASE("the self-test's verdict is remembered until the driver changes") {
  const TemporaryFolder cache;
  Faults faults;
  faults.miscomputes = true;
  CHECK(choose(faults, DeviceKind::discrete_gpu, cache.path()).warns_of("self-test"));
  faults.miscomputes = false;
  CHECK(choose(faults, DeviceKind::discrete_gpu, cache.path()).warns_of("self-test"));
  faults.driver = "1.1";
  CHECK(choose(faults, DeviceKind::discrete_gpu, cache.path()).backend == BackendId::vulkan);
}

TEST_CASE("a driver that crashed its host is passed over once, and ten times after a second crash") {
  const TemporaryFolder cache;
  Faults faults;
  const auto key =
      DriverHistory::key(faulty_gpu(BackendId::vulkan, DeviceKind::discrete_gpu, faults).list_devices()[0], "start");
  // A crash leaves the record of the start behind, with the ID of a process that no longer exists.
  const auto crash = [&] {
    std::string record;
    faults.on_start = [&] {
      record = read_cache_file(cache.path(key.name), key.version);
      fail(ErrorCode::unavailable, "it is about to crash");
    };
    CHECK(choose(faults, DeviceKind::discrete_gpu, cache.path()).warns_of("about to crash"));
    write_cache_file(cache.path(key.name), key.version, concat(INT32_MAX, record.substr(record.find(' '))));
    faults.on_start = nullptr;
  };
  const auto is_passed_over = [&] {
    return choose(faults, DeviceKind::discrete_gpu, cache.path()).warns_of("died while");
  };

  crash();
  CHECK(is_passed_over());
  crash();
  SUBCASE("it is then tried again") {
    for (int run = 0; run < 10; ++run) CHECK(is_passed_over());
  }
  SUBCASE("naming the back end tries it at once") {
    CHECK(choose(faults, DeviceKind::discrete_gpu, cache.path(), {BackendId::vulkan}).backend == BackendId::vulkan);
  }
  SUBCASE("so does a new driver") { faults.driver = "1.1"; }
  CHECK(!is_passed_over());
}

TEST_CASE("a crash during a model's load would leave a record too") {
  const TemporaryFolder cache;
  Faults faults;
  const Backend gpu = faulty_gpu(BackendId::vulkan, DeviceKind::discrete_gpu, faults);
  const auto key = DriverHistory::key(gpu.list_devices()[0], "start");
  const auto record = [&] { return read_cache_file(cache.path(key.name), key.version); };
  DevicePool pool({gpu, cpu_backend()}, {.threads = 1, .cache_folder = cache.path()}, 0);
  Choice choice;
  std::string during_load;
  pool.use_device({}, [&](const std::shared_ptr<DeviceQueue>& /*queue*/) { during_load = record(); }, choice, {});
  CHECK(!during_load.empty());
  CHECK(record().empty());
}

}  // namespace
}  // namespace pinna::test
