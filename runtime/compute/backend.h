// How devices are found and opened.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace pinna {

class Device;

// The values are those of pinna_backend.
enum class BackendId { cpu = 1, cuda = 2, vulkan = 3 };

constexpr const char* name_of(BackendId id) {
  if (id == BackendId::cpu) return "CPU";
  return id == BackendId::cuda ? "CUDA" : "Vulkan";
}

// The values are those of pinna_device_kind.
enum class DeviceKind { cpu = 0, discrete_gpu = 1, integrated_gpu = 2, software_gpu = 3 };

struct DeviceInfo {
  BackendId backend = BackendId::cpu;
  int index = 0;  // among the devices of its back end
  std::string name;
  DeviceKind kind = DeviceKind::cpu;
  int64_t memory_bytes = 0;
  std::vector<std::string> kernel_sets;  // those that it can run, such as "avx2" or "plain", the default first
};

struct DeviceOptions {
  int threads = 0;            // for the CPU; 0 is one for each physical core that the process may use
  bool low_priority = false;  // of a GPU's queues
  bool gives_way = false;     // to the app: as a ThreadTeam's workers do, or as GpuPacer does
  std::string cache_folder;   // where compiled pipelines may be kept; empty for nowhere
  std::string kernel_set;     // one of DeviceInfo::kernel_sets; empty for the default
};

struct Backend {
  BackendId id = BackendId::cpu;
  // Never empty: a back end that cannot run fails as `unavailable`, with the reason. Any thread may call either.
  std::function<std::vector<DeviceInfo>()> list_devices;
  std::function<std::unique_ptr<Device>(const DeviceInfo&, const DeviceOptions&)> open;
};

}  // namespace pinna
