// Lists devices, chooses among them, and keeps the ones that were opened.
#pragma once

#include <map>
#include <tuple>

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
      : backends_(std::move(backends)), options_(std::move(options)), slice_seconds_(slice_seconds) {}

  std::vector<DeviceEntry> list() const;

  // Calls `use` with the chosen device. If the choice names no back end, a device that cannot start, fails its
  // self-test or fails in `use` is passed over with a warning, and the next is tried.
  void use_device(const DeviceChoice& choice, const Use& use, Listener& listener, const JobContext& job_context);

 private:
  void use_any(const Use& use, Listener& listener, const JobContext& job_context);
  std::shared_ptr<DeviceQueue> open_working(const Backend& backend, const DeviceInfo& info, Listener& listener,
                                            const JobContext& job_context);
  std::shared_ptr<DeviceQueue> open(const Backend& backend, const DeviceInfo& info, const std::string& kernel_set,
                                    const JobContext& job_context);

  const std::vector<Backend> backends_;
  const DeviceOptions options_;
  const double slice_seconds_;
  SlotPool opening_{1};  // This serves as a mutex that a job stops waiting for when it is cancelled.
  std::map<std::tuple<BackendId, int, std::string>, std::shared_ptr<DeviceQueue>> opened_;
};

// Runs small ops with known results on the device, and fails as `device` if any result is wrong.
void self_test(DeviceQueue& queue, const JobContext& job_context);

}  // namespace pinna
