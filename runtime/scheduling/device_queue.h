// How jobs share a device. Each job has a thread, and does its device work in turns of one slice: there is no worker
// to hand work to, and a job that reads a file or aligns words on the host holds nobody up.
#pragma once

#include <atomic>
#include <functional>

#include "compute/program.h"
#include "platform/thread_pool.h"
#include "scheduling/gpu_pacer.h"
#include "scheduling/slot_pool.h"

namespace pinna {

enum class Priority {
  normal,
  window_start,  // encoders and prompts go before steps, so that the steps have full batches
  live,
};

// On whose behalf work is done.
struct JobContext {
  std::stop_token stop;
  Priority priority = Priority::normal;

  bool live() const { return priority == Priority::live; }
  JobContext at_least(Priority floor) const { return {stop, priority > floor ? priority : floor}; }
  SlotPool::Request request(int count = 1, int leave_free = 0) const {
    return {count, static_cast<int>(priority), leave_free, stop};
  }
};

class DeviceQueue {
 public:
  // `turn_seconds` is the most work that may be under way at once. With 0, it suits the kind of device.
  DeviceQueue(std::unique_ptr<Device> device, double turn_seconds, bool gives_way = true);

  // Outside a turn, only its const members may be used.
  Device& device() const { return *device_; }
  // Compiles a program for this queue's slices. The caller must not hold a DeviceLock, and must have the arena to
  // itself.
  CompiledProgram compile(const Program& program, ScratchArena& arena, const JobContext& job_context);
  double slice_seconds() const { return slice_seconds_; }
  // For a job that takes turns on several threads at once.
  ThreadPool& helpers() { return helpers_; }

 private:
  friend class DeviceLock;

  std::unique_ptr<Device> device_;
  bool is_gpu_;
  double slice_seconds_;
  SlotPool turns_{1};
  std::optional<GpuPacer> pacer_;  // for a GPU that gives way; it belongs to whoever has the turn
  ThreadPool helpers_;
};

// The sole use of the device. It is idle when a turn begins, ends or is yielded.
class DeviceLock {
 public:
  // Waits, or fails as `cancelled`.
  DeviceLock(DeviceQueue& queue, const JobContext& job_context);
  ~DeviceLock();

  Device& device() const { return queue_.device(); }
  CompiledProgram compile(const Program& program, ScratchArena& arena) const;

  // Runs a program to its end, yielding between slices to whoever wants the device.
  void run(CompiledProgram& program);
  // Starts a program `times` over. It gives way to the app's frames, but not to other jobs. Only a download or a
  // yield tells that it has run.
  void start(CompiledProgram& program, int times);
  // Lets other jobs have the device for a slice, and the app finish its frame, or fails as `cancelled`.
  void yield();
  // How much work may be started before the next yield.
  double allowed_seconds() const;

 private:
  bool gpu_is_shared() const;
  void give_way();
  void pass_between_slices();

  DeviceQueue& queue_;
  std::stop_token stop_;
  SlotPool::Lease lease_;
  std::atomic<bool> stopping_ = false;
  std::stop_callback<std::function<void()>> on_stop_;
};

}  // namespace pinna
