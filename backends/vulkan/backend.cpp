#include "backends/vulkan/backend.h"

#include <mutex>

#include "backends/vulkan/device.h"

namespace pinna::vulkan {
namespace {

// Drivers are slow to start, so the adapters are found once, and listing and opening devices share their instance.
class Adapters {
 public:
  const std::vector<Adapter>& all() {
    const std::lock_guard lock(mutex_);
    if (adapters_.empty()) adapters_ = find_adapters(std::make_shared<Instance>());
    return adapters_;
  }

 private:
  std::mutex mutex_;
  std::vector<Adapter> adapters_;
};

}  // namespace

Backend backend() {
  const auto adapters = std::make_shared<Adapters>();
  const auto list_devices = [adapters] {
    std::vector<DeviceInfo> devices;
    for (const Adapter& adapter : adapters->all()) devices.push_back(adapter.info);
    return devices;
  };
  const auto open = [adapters](const DeviceInfo& info, const DeviceOptions& options) {
    const std::vector<Adapter>& all = adapters->all();
    if (static_cast<size_t>(info.index) >= all.size()) {
      fail(ErrorCode::unavailable, "there is no Vulkan device ", info.index);
    }
    return open_device(all[info.index], options);
  };
  return {.id = BackendId::vulkan, .list_devices = list_devices, .open = open};
}

}  // namespace pinna::vulkan
