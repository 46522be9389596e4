#include "scheduling/gpu_pacer.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <thread>

#include "compute/recording_device.h"
#include "scheduling/device_queue.h"

namespace pinna::test {
namespace {

using namespace std::chrono_literals;

// A fake GPU with a simulated clock. While the app has work left, each wait lets the app run for up to 2 ms first.
struct SharedGpu {
  SharedGpu() {
    device.on_wait = [this] {
      const auto app_slice = std::min<GpuPacer::Clock::duration>(app_work, 2ms);
      app_work -= app_slice;
      now += app_slice + 10us;
    };
    pacer.wait_until_free({});
    device.slices_run.clear();
  }

  GpuPacer::Clock::time_point now;
  GpuPacer::Clock::duration app_work{};
  RecordingDevice device;
  GpuPacer pacer{device, [this] { return now; }};
};

TEST_CASE_FIXTURE(SharedGpu, "a GPU that nobody else uses is probed only now and then") {
  for (int slice = 0; slice < 100; ++slice) {
    now += 750us;
    pacer.wait_until_free({});
  }
  CHECK(device.slices_run.size() == 12);
  CHECK_FALSE(pacer.is_shared());
}

TEST_CASE_FIXTURE(SharedGpu, "work waits for the end of the app's frame, and is wary of the next ones for a while") {
  now += 10ms;
  for (int frame = 0; frame < 3; ++frame) {
    app_work = 5ms;
    pacer.wait_until_free({});
    CHECK(app_work == 0ms);
  }
  CHECK(pacer.is_shared());
  now += 2s;
  CHECK_FALSE(pacer.is_shared());
}

TEST_CASE_FIXTURE(SharedGpu,
                  "a GPU that is late once, as on waking, is soon free again, unlike one that is late twice") {
  for (const bool is_second_delay : {false, true}) {
    now += 10ms;
    app_work = 1ms;
    pacer.wait_until_free({});
    CHECK(pacer.is_shared());
    now += 500ms;
    CHECK(pacer.is_shared() == is_second_delay);
  }
}

TEST_CASE_FIXTURE(SharedGpu, "an app that never pauses holds work up for half a frame, and a cancel for one probe") {
  now += 10ms;
  app_work = 1s;
  pacer.wait_until_free({});
  CHECK(app_work == 992ms);
  const std::stop_source cancelled;
  cancelled.request_stop();
  pacer.wait_until_free(cancelled.get_token());
  CHECK(app_work == 990ms);
}

TEST_CASE("a GPU that is always a little slow to answer is free, and one that always takes 2 ms is shared") {
  const auto counts_as_shared = [](GpuPacer::Clock::duration probe) {
    GpuPacer::Clock::time_point now;
    RecordingDevice device;
    device.on_wait = [&] { now += probe; };
    GpuPacer pacer(device, [&] { return now; });
    for (int slice = 0; slice < 10; ++slice, now += 10ms) pacer.wait_until_free({});
    return pacer.is_shared();
  };
  CHECK_FALSE(counts_as_shared(900us));
  CHECK(counts_as_shared(2ms));
}

// Runs a program of six ops on a GPU that has just become busy, and returns the number of ops in each submission. The
// pacer's probe is a submission of one op.
std::vector<size_t> slices_on_busy_gpu(bool paced, bool as_step) {
  auto owned = std::make_unique<RecordingDevice>(DeviceKind::discrete_gpu);
  RecordingDevice& device = *owned;
  DeviceQueue queue(std::move(owned), 5e-3, paced);
  DeviceLock device_lock(queue, {});
  device.on_wait = [] { std::this_thread::sleep_for(30ms); };
  device_lock.yield();
  Program program(Precision::balanced);
  const Tensor word = device.tensor(DType::f32, 1, 1);
  for (int op = 0; op < 6; ++op) program.add(Activate{.x = word, .out = word});
  ScratchArena arena;
  CompiledProgram compiled = queue.compile(program, arena, {});
  device.slices_run.clear();
  if (as_step) {
    device_lock.start(compiled, 1);
  } else {
    device_lock.run(compiled);
  }
  return device.slices_run;
}

TEST_CASE("on a busy GPU, a paced lock probes between slices, which are half a quantum long") {
  for (const bool as_step : {false, true}) {
    CHECK(slices_on_busy_gpu(true, as_step) == std::vector<size_t>{2, 1, 2, 1, 2});
    CHECK(slices_on_busy_gpu(false, as_step) == std::vector<size_t>{2, 2, 2});
  }
}

}  // namespace
}  // namespace pinna::test
