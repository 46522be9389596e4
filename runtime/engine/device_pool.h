// Lists devices, chooses among them, and keeps the ones that were opened.
#pragma once

#include <map>
#include <tuple>

#include "engine/driver_history.h"
#include "engine/event_queue.h"

namespace pinna {

struct DeviceChoice {
  std::optional<BackendId> backend;  // With no back end, the pool tries each in turn.
  int index = -1;                    // The value -1 means the back end's best device.
  std::string kernel_set;
};

class DevicePool {
 public:
  using Use = std::function<void(const std::shared_ptr<DeviceQueue>&)>;

  // `backends` are in order of preference.
  DevicePool(std::vector<Backend> backends, DeviceOptions options, double slice_seconds)
      : backends_(std::move(backends)),
        options_(std::move(options)),
        slice_seconds_(slice_seconds),
        history_(options_.cache_folder) {}

  std::vector<DeviceEntry> list();

  // Calls `use` with the chosen device. If the choice names no back end, a device that cannot start, fails its
  // self-test, is slower than the CPU, crashed an earlier process or fails in `use` is passed over with a warning, and
  // the next is tried.
  void use_device(const DeviceChoice& choice, const Use& use, Listener& listener, const JobContext& job_context);

  // Opens the chosen device by itself, and runs the self-test and the timing, whatever is remembered of it.
  DeviceCheck check(const DeviceChoice& choice, const JobContext& job_context);

 private:
  struct Opened {
    std::shared_ptr<DeviceQueue> ready;
    // A GPU whose self-test was cancelled stays open, because closing it would wait for the kernels it is compiling.
    std::shared_ptr<DeviceQueue> unproven;
  };

  const Backend& backend_with(BackendId id) const;
  std::vector<DeviceInfo> list_devices(const Backend& backend);
  void refuse_if_crashed(const DriverHistory::Key& start);
  void refuse_if_slower_than_cpu(const DeviceInfo& info, const std::function<Throughput()>& rates,
                                 const JobContext& job_context);
  std::shared_ptr<DeviceQueue> make_queue(const Backend& backend, const DeviceInfo& info,
                                          const std::string& kernel_set) const;
  std::shared_ptr<DeviceQueue> make_cpu_queue() const;
  void prove(DeviceQueue& gpu, const std::string& kernel_set, const JobContext& job_context);
  void use_watched(const Use& use, const std::shared_ptr<DeviceQueue>& queue);
  void use_any(const Use& use, Listener& listener, const JobContext& job_context);
  std::shared_ptr<DeviceQueue> open_working(const Backend& backend, const DeviceInfo& info, Listener& listener,
                                            const JobContext& job_context);
  std::shared_ptr<DeviceQueue> open(const Backend& backend, const DeviceInfo& info, const std::string& kernel_set,
                                    const JobContext& job_context);

  const std::vector<Backend> backends_;
  const DeviceOptions options_;
  const double slice_seconds_;
  const DriverHistory history_;
  std::mutex crashes_mutex_;
  // An engine counts as one try of a driver that has crashed, however many models it loads. This keeps its decisions.
  std::map<std::string, bool> skipped_starts_;
  SlotPool opening_{1};  // This serves as a mutex that a job stops waiting for when it is cancelled.
  std::map<std::tuple<BackendId, int, std::string>, Opened> opened_;
};

}  // namespace pinna
