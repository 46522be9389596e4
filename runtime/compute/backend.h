// The interface through which a back end lists its devices and opens one.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace pinna {

class Device;

// The numbers must match pinna_backend in the C API.
enum class BackendId { cpu = 1, cuda = 2, vulkan = 3 };

constexpr const char* name_of(BackendId id) {
  if (id == BackendId::cpu) return "CPU";
  return id == BackendId::cuda ? "CUDA" : "Vulkan";
}

// The numbers must match pinna_device_kind in the C API.
enum class DeviceKind { cpu = 0, discrete_gpu = 1, integrated_gpu = 2, software_gpu = 3 };

struct DeviceInfo {
  BackendId backend = BackendId::cpu;
  int index = 0;  // Each back end numbers its own devices from 0.
  std::string name;
  DeviceKind kind = DeviceKind::cpu;
  int64_t memory_bytes = 0;
  // The sets of kernels that the device can run, such as "avx2" or "plain". The first is the default.
  std::vector<std::string> kernel_sets;
  // The name and version of a GPU's driver. What is remembered of a device holds only while this stays the same.
  std::string driver;
};

struct DeviceOptions {
  // The number of CPU threads. With 0 there is one for each physical core that the process may use.
  int threads = 0;
  // Whether to ask a GPU's driver for low-priority queues.
  bool low_priority = false;
  // Whether the app's own work comes first: CPU workers then lower their priority, and a GpuPacer paces GPU work.
  bool yields_to_app = false;
  // The folder in which compiled pipelines are cached. If it is empty, nothing is written to disk.
  std::string cache_folder;
  // One of DeviceInfo::kernel_sets, or empty for the device's default.
  std::string kernel_set;
};

struct Backend {
  BackendId id = BackendId::cpu;
  // Any thread may call either function. `list_devices` never returns an empty list: a back end that has no usable
  // device fails as `unavailable`, with the reason.
  std::function<std::vector<DeviceInfo>()> list_devices;
  std::function<std::unique_ptr<Device>(const DeviceInfo&, const DeviceOptions&)> open;
};

}  // namespace pinna
