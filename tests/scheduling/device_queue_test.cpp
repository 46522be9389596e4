#include "scheduling/device_queue.h"

#include <doctest/doctest.h>

#include <future>

#include "compute/recording_device.h"
#include "support/refusal.h"

namespace pinna::test {
namespace {

using namespace std::chrono_literals;

// A test that works never waits this long. The limit turns a deadlock into a failure.
constexpr auto deadlock_time = 30s;

struct SharedDevice {
  SharedDevice() {
    const Tensor value = device->tensor(DType::f32, 1, 1);
    program.add(Activate{.x = value, .out = value});
  }

  CompiledProgram compile(const JobContext& job_context = {}) {
    ScratchArena arena;
    return queue.compile(program, arena, job_context);
  }

  RecordingDevice* device = new RecordingDevice;
  DeviceQueue queue{std::unique_ptr<Device>(device), 0};
  Program program{Precision::balanced};
};

TEST_CASE_FIXTURE(SharedDevice, "a job runs while another job's compile is blocked") {
  CompiledProgram ready = compile();
  std::promise<void> compile_began;
  std::promise<void> other_job_ran;
  bool compile_was_released = false;
  device->on_compile = [&] {
    compile_began.set_value();
    compile_was_released = other_job_ran.get_future().wait_for(deadlock_time) == std::future_status::ready;
  };
  auto compiling = std::async(std::launch::async, [&] { compile(); });

  compile_began.get_future().wait();
  DeviceLock(queue, {}).run(ready);
  other_job_ran.set_value();
  compiling.get();
  CHECK(compile_was_released);
  CHECK(device->slices_run.size() == 1);
}

TEST_CASE_FIXTURE(SharedDevice, "a program compiles while another job holds the device") {
  std::future<void> compiling;
  const DeviceLock device_lock(queue, {});
  compiling = std::async(std::launch::async, [&] { compile(); });
  CHECK(compiling.wait_for(deadlock_time) == std::future_status::ready);
}

TEST_CASE_FIXTURE(SharedDevice,
                  "a live stream gets the device at a file job's next yield, and a file job waits for a stream") {
  const auto overtakes = [&](Priority holder, Priority waiter, auto patience) {
    std::future<void> waiting;
    DeviceLock device_lock(queue, {.priority = holder});
    waiting = std::async(std::launch::async, [&] { const DeviceLock other(queue, {.priority = waiter}); });
    const auto deadline = std::chrono::steady_clock::now() + patience;
    while (waiting.wait_for(1ms) != std::future_status::ready) {
      if (std::chrono::steady_clock::now() > deadline) return false;
      device_lock.yield();
    }
    return true;
  };
  CHECK(overtakes(Priority::normal, Priority::live, deadlock_time));
  CHECK(!overtakes(Priority::live, Priority::window_start, 200ms));
}

TEST_CASE_FIXTURE(SharedDevice, "a job that has been cancelled compiles nothing") {
  device->on_compile = [] { FAIL_CHECK("the device was asked to compile"); };
  const std::stop_source cancelled;
  cancelled.request_stop();
  check_refused([&] { compile({cancelled.get_token()}); }, ErrorCode::cancelled, {"cancel"});
}

}  // namespace
}  // namespace pinna::test
