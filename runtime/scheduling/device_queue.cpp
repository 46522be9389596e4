#include "scheduling/device_queue.h"

#include "core/error.h"

namespace pinna {
namespace {

// A GPU also draws the app's frames, which wait behind queued work, so its quantum is a small part of a frame. The
// operating system preempts the CPU's threads, so there the quantum only delays other jobs.
constexpr double gpu_quantum_seconds = 1.5e-3;
// A program that has turned pacing off draws no frames, and a longer quantum rides out its thread's late wake-ups.
constexpr double unpaced_gpu_quantum_seconds = 4e-3;
constexpr double cpu_quantum_seconds = 20e-3;
// A GPU's quantum is cut in two, so that one slice can be queued while the other runs and the GPU never idles.
constexpr int gpu_slices_per_quantum = 2;
// Other jobs cannot interrupt DeviceLock::start. If one is waiting, pauses for the app stop after this time, which is
// one frame at 60 Hz.
constexpr std::chrono::milliseconds max_pacing_time{16};

}  // namespace

DeviceQueue::DeviceQueue(std::unique_ptr<Device> device, double quantum_seconds, bool paced)
    : device_(std::move(device)) {
  const DeviceKind kind = device_->info().kind;
  is_gpu_ = kind == DeviceKind::discrete_gpu || kind == DeviceKind::integrated_gpu;
  const double gpu_default = paced ? gpu_quantum_seconds : unpaced_gpu_quantum_seconds;
  if (quantum_seconds <= 0) quantum_seconds = kind == DeviceKind::cpu ? cpu_quantum_seconds : gpu_default;
  if (is_gpu_ && paced) pacer_.emplace(*device_);
  slice_seconds_ = is_gpu_ ? quantum_seconds / gpu_slices_per_quantum : quantum_seconds;
}

CompiledProgram DeviceQueue::compile(const Program& program, ScratchArena& arena, const JobContext& job_context) const {
  check_cancelled(job_context.stop);
  return {*device_, program, arena, slice_seconds_, job_context.stop};
}

DeviceLock::DeviceLock(DeviceQueue& queue, const JobContext& job_context)
    : queue_(queue),
      stop_(job_context.stop),
      lease_(queue.lock_, job_context.request()),
      on_stop_(stop_, [this] { stopping_ = true; }) {
  pace();
}

DeviceLock::~DeviceLock() {
  if (lease_.slots().empty()) return;  // A cancelled yield has left the lock with another job.
  // A job that fails is about to free the memory that its pending work uses, so that work must finish first. An error
  // can be dropped here, because a lost device also fails its next caller.
  try {
    device().wait();
  } catch (const std::exception&) {
    return;
  }
}

void DeviceLock::run(CompiledProgram& program) {
  for (size_t slice = 0; slice < program.slice_count(); ++slice) {
    if (slice > 0) between_slices();
    program.run_slice(slice, stopping_);
  }
  device().wait();
  check_cancelled(stop_);
}

void DeviceLock::start(CompiledProgram& program, int times) {
  const auto pacing_deadline = std::chrono::steady_clock::now() + max_pacing_time;
  const auto keeps_others_waiting = [&] {
    return std::chrono::steady_clock::now() > pacing_deadline && lease_.is_wanted();
  };
  for (int time = 0; time < times; ++time) {
    for (size_t slice = 0; slice < program.slice_count(); ++slice) {
      if (slice > 0 && gpu_is_shared() && !keeps_others_waiting()) {
        device().wait();
        pace();
      }
      program.run_slice(slice, stopping_);
      // A stopped slice leaves partial results, which later ops must not use as indices into memory.
      check_cancelled(stop_);
    }
  }
}

void DeviceLock::yield() {
  device().wait();
  lease_.yield();
  pace();
}

double DeviceLock::allowed_seconds() const {
  const bool alone = queue_.is_gpu_ && !gpu_is_shared();
  return queue_.slice_seconds_ * (alone ? gpu_slices_per_quantum : 1);
}

bool DeviceLock::gpu_is_shared() const { return queue_.pacer_ && queue_.pacer_->is_shared(); }

void DeviceLock::pace() {
  if (queue_.pacer_) queue_.pacer_->wait_until_free(stop_);
}

void DeviceLock::between_slices() {
  const bool probe_is_due = queue_.pacer_ && queue_.pacer_->is_due();
  if (!queue_.is_gpu_ || probe_is_due || lease_.is_wanted()) return yield();
  check_cancelled(stop_);
  device().keep_up();
}

}  // namespace pinna
