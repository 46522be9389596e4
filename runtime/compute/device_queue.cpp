#include "compute/device_queue.h"

#include "core/error.h"

namespace pinna {
namespace {

// A GPU also draws the app's frames, which wait for the slice. The CPU's threads are preempted anyway.
constexpr double gpu_slice_seconds = 1.5e-3;
constexpr double cpu_slice_seconds = 20e-3;

}  // namespace

DeviceQueue::DeviceQueue(std::unique_ptr<Device> device, double slice_seconds)
    : device_(std::move(device)), slice_seconds_(slice_seconds) {
  if (slice_seconds_ > 0) return;
  slice_seconds_ = device_->info().kind == DeviceKind::cpu ? cpu_slice_seconds : gpu_slice_seconds;
}

DeviceQueue::Turn::Turn(DeviceQueue& queue, const Caller& caller)
    : queue_(queue),
      stop_(caller.stop),
      lease_(queue.turns_, caller.request()),
      on_stop_(stop_, [this] { stopping_ = true; }) {}

DeviceQueue::Turn::~Turn() {
  // A job that fails is about to free what its pending work uses. A lost device tells its next user as well.
  if (lease_.slots().empty()) return;
  try {
    device().wait();
  } catch (const std::exception&) {
    return;
  }
}

CompiledProgram DeviceQueue::Turn::compile(const Program& program, ScratchArena& arena) const {
  return {device(), program, arena, queue_.slice_seconds_};
}

void DeviceQueue::Turn::run(CompiledProgram& program) {
  for (size_t slice = 0; slice < program.slice_count(); ++slice) {
    if (slice > 0) yield();
    program.run_slice(slice, stopping_);
  }
  device().wait();
  check_cancelled(stop_);
}

void DeviceQueue::Turn::start(CompiledProgram& program, int times) {
  for (int time = 0; time < times; ++time) {
    for (size_t slice = 0; slice < program.slice_count(); ++slice) {
      program.run_slice(slice, stopping_);
      // After a stop the results are partial, and later ops must not take them for indices.
      check_cancelled(stop_);
    }
  }
}

void DeviceQueue::Turn::yield() {
  device().wait();
  lease_.yield();
}

}  // namespace pinna
