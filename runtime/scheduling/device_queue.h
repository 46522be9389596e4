// Shares one device among jobs. Each job runs on its own thread and takes a DeviceLock for its device work, which it
// yields between time slices. No worker thread stands in between, and a job holds nobody up while it works on the host.
#pragma once

#include <atomic>
#include <functional>

#include "compute/program.h"
#include "platform/thread_pool.h"
#include "scheduling/gpu_pacer.h"
#include "scheduling/slot_pool.h"

namespace pinna {

// When several jobs wait for the device, the one with the highest priority gets it first.
enum class Priority {
  normal,
  window_start,  // Encoder and prompt passes go before decoder steps, so that more searches can share each step.
  live,
};

// What the scheduler needs to know of a job: whether it has been cancelled, and how urgent it is.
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
  // `quantum_seconds` bounds the work that is queued on the device at once, and so how long other work has to wait.
  // With 0 the queue chooses a quantum for the kind of device. If `paced` is set, a GPU gets a GpuPacer.
  DeviceQueue(std::unique_ptr<Device> device, double quantum_seconds, bool paced = true);

  // Without a DeviceLock, a caller may use only the members that Device allows to any thread.
  Device& device() const { return *device_; }
  // Compiles a program for this queue's slices without taking a DeviceLock, so other jobs keep running. A caller that
  // holds the lock would keep them waiting. The caller must have the arena to itself.
  CompiledProgram compile(const Program& program, ScratchArena& arena, const JobContext& job_context) const;
  double slice_seconds() const { return slice_seconds_; }
  // Returns extra threads for a job that does several things at once, such as decoding several windows.
  ThreadPool& helpers() { return helpers_; }

 private:
  friend class DeviceLock;

  std::unique_ptr<Device> device_;
  bool is_gpu_;
  double slice_seconds_;
  SlotPool lock_{1};               // A DeviceLock holds the only slot of this pool.
  std::optional<GpuPacer> pacer_;  // Only the holder of the DeviceLock may use the pacer.
  ThreadPool helpers_;
};

// Exclusive use of a queue's device. The device has no pending work when the lock is taken, released or yielded.
class DeviceLock {
 public:
  // Waits for the lock. Fails as `cancelled` if the job is stopped first.
  DeviceLock(DeviceQueue& queue, const JobContext& job_context);
  ~DeviceLock();

  Device& device() const { return queue_.device(); }

  // Runs a program to its end. Between slices, waiting jobs of at least this priority get the device.
  void run(CompiledProgram& program);
  // Starts a program `times` times in a row, pausing for the app's frames but not for other jobs. The runs are known
  // to have finished only after a download or a yield.
  void start(CompiledProgram& program, int times);
  // Lets waiting jobs of at least this priority use the device, and lets the app finish its frame. Fails as
  // `cancelled` if the job has been stopped.
  void yield();
  // Returns how many seconds of work the holder may start before it should yield.
  double allowed_seconds() const;

 private:
  bool gpu_is_shared() const;
  void pace();
  void between_slices();

  DeviceQueue& queue_;
  std::stop_token stop_;
  SlotPool::Lease lease_;
  std::atomic<bool> stopping_ = false;
  std::stop_callback<std::function<void()>> on_stop_;
};

}  // namespace pinna
