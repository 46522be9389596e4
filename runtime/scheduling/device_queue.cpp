#include "scheduling/device_queue.h"

#include "core/error.h"

namespace pinna {
namespace {

// A GPU also draws the app's frames, which wait for the turn. The CPU's threads are preempted anyway.
constexpr double gpu_turn_seconds = 1.5e-3;
constexpr double cpu_turn_seconds = 20e-3;
// A GPU that nobody else uses has its next slice waiting, and so is never idle.
constexpr int gpu_slices_a_turn = 2;
// Other jobs cannot interrupt a step, so one that they wait for stops giving way to the app after a frame.
constexpr std::chrono::milliseconds longest_polite_step{16};

}  // namespace

DeviceQueue::DeviceQueue(std::unique_ptr<Device> device, double turn_seconds, bool gives_way)
    : device_(std::move(device)) {
  const DeviceKind kind = device_->info().kind;
  is_gpu_ = kind == DeviceKind::discrete_gpu || kind == DeviceKind::integrated_gpu;
  if (turn_seconds <= 0) turn_seconds = kind == DeviceKind::cpu ? cpu_turn_seconds : gpu_turn_seconds;
  if (is_gpu_ && gives_way) pacer_.emplace(*device_);
  slice_seconds_ = is_gpu_ ? turn_seconds / gpu_slices_a_turn : turn_seconds;
}

CompiledProgram DeviceQueue::compile(const Program& program, ScratchArena& arena, const JobContext& job_context) {
  return DeviceLock(*this, job_context).compile(program, arena);
}

DeviceLock::DeviceLock(DeviceQueue& queue, const JobContext& job_context)
    : queue_(queue),
      stop_(job_context.stop),
      lease_(queue.turns_, job_context.request()),
      on_stop_(stop_, [this] { stopping_ = true; }) {
  give_way();
}

DeviceLock::~DeviceLock() {
  // A job that fails is about to free what its pending work uses. A lost device tells its next user as well.
  if (lease_.slots().empty()) return;
  try {
    device().wait();
  } catch (const std::exception&) {
    return;
  }
}

CompiledProgram DeviceLock::compile(const Program& program, ScratchArena& arena) const {
  return {device(), program, arena, queue_.slice_seconds_, stop_};
}

void DeviceLock::run(CompiledProgram& program) {
  for (size_t slice = 0; slice < program.slice_count(); ++slice) {
    if (slice > 0) pass_between_slices();
    program.run_slice(slice, stopping_);
  }
  device().wait();
  check_cancelled(stop_);
}

void DeviceLock::start(CompiledProgram& program, int times) {
  const auto long_enough = std::chrono::steady_clock::now() + longest_polite_step;
  const auto keeps_others_waiting = [&] {
    return std::chrono::steady_clock::now() > long_enough && lease_.is_wanted();
  };
  for (int time = 0; time < times; ++time) {
    for (size_t slice = 0; slice < program.slice_count(); ++slice) {
      if (slice > 0 && gpu_is_shared() && !keeps_others_waiting()) {
        device().wait();
        give_way();
      }
      program.run_slice(slice, stopping_);
      // After a stop the results are partial, and later ops must not take them for indices.
      check_cancelled(stop_);
    }
  }
}

void DeviceLock::yield() {
  device().wait();
  lease_.yield();
  give_way();
}

double DeviceLock::allowed_seconds() const {
  const bool alone = queue_.is_gpu_ && !gpu_is_shared();
  return queue_.slice_seconds_ * (alone ? gpu_slices_a_turn : 1);
}

bool DeviceLock::gpu_is_shared() const { return queue_.pacer_ && queue_.pacer_->is_shared(); }

void DeviceLock::give_way() {
  if (queue_.pacer_) queue_.pacer_->give_way(stop_);
}

void DeviceLock::pass_between_slices() {
  const bool probe_is_due = queue_.pacer_ && queue_.pacer_->is_due();
  if (!queue_.is_gpu_ || probe_is_due || lease_.is_wanted()) return yield();
  check_cancelled(stop_);
  device().keep_up();
}

}  // namespace pinna
