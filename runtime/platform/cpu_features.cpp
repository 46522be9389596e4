#include "platform/cpu_features.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <map>
#include <thread>
#include <vector>

#include "core/integers.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif
#if defined(_WIN32)
#include <windows.h>
#else
#include <unistd.h>
#endif
#if defined(__linux__)
#include <sched.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#elif defined(__APPLE__)
#include <sys/sysctl.h>
#endif

namespace pinna {
namespace {

#if defined(__x86_64__)

struct Cpuid {
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
};

// Runs the CPUID instruction. The result is all zeros if the processor lacks the leaf.
Cpuid cpuid(unsigned leaf, unsigned subleaf = 0) {
  Cpuid result;
  __get_cpuid_count(leaf, subleaf, &result.eax, &result.ebx, &result.ecx, &result.edx);
  return result;
}

constexpr bool has_all(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

// Reads XCR0, whose bits tell which vector registers the operating system saves when it switches threads.
unsigned saved_registers() {
  if (!has_all(cpuid(1).ecx, bit_OSXSAVE)) return 0;
  unsigned low = 0;
  asm volatile("xgetbv" : "=a"(low) : "c"(0) : "edx");
  return low;
}

bool request_amx() {
#if defined(__linux__)
  constexpr int request_permission = 0x1023;  // The kernel's headers call this ARCH_REQ_XCOMP_PERM.
  constexpr int tile_data = 18;
  return syscall(SYS_arch_prctl, request_permission, tile_data) == 0;
#else
  return true;
#endif
}

#endif

// Counts the physical cores in the process's affinity mask, or returns 0 if the system does not tell. On Linux and
// macOS, Arm's efficiency cores do not count, because every op would wait for the tile that one of them had taken.
int usable_physical_cores() {
#if defined(__linux__)
  cpu_set_t allowed;
  if (sched_getaffinity(getpid(), sizeof allowed, &allowed) != 0) return 0;
  // The kernel rates each core's speed if they differ. Arm's efficiency cores have under half the largest capacity.
  std::map<int, int> capacities;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET(cpu, &allowed)) continue;
    const std::string folder = "/sys/devices/system/cpu/cpu" + std::to_string(cpu);
    const auto number_in = [&](const char* file, int otherwise) {
      int number = 0;
      return std::ifstream(folder + file) >> number ? number : otherwise;
    };
    capacities[number_in("/topology/thread_siblings_list", cpu)] = number_in("/cpu_capacity", 0);
  }
  int largest = 0;
  for (const auto& [core, capacity] : capacities) largest = std::max(largest, capacity);
  return static_cast<int>(
      std::ranges::count_if(capacities, [&](const auto& core) { return 2 * core.second >= largest; }));
#elif defined(_WIN32)
  DWORD_PTR allowed = 0;
  DWORD_PTR present = 0;
  DWORD bytes = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &allowed, &present);
  GetLogicalProcessorInformation(nullptr, &bytes);
  std::vector<SYSTEM_LOGICAL_PROCESSOR_INFORMATION> parts(bytes / sizeof(SYSTEM_LOGICAL_PROCESSOR_INFORMATION));
  if (!GetLogicalProcessorInformation(parts.data(), &bytes)) return 0;
  return static_cast<int>(std::ranges::count_if(parts, [&](const auto& part) {
    return part.Relationship == RelationProcessorCore && (part.ProcessorMask & allowed) != 0;
  }));
#elif defined(__APPLE__)
  int cores = 0;
  size_t bytes = sizeof cores;
  return sysctlbyname("hw.perflevel0.physicalcpu", &cores, &bytes, nullptr, 0) == 0 ? cores : 0;
#else
  return 0;
#endif
}

// Returns one control group's quota in cores, or 0 if it has none. Version 2 keeps the quota and the period in one file
// and writes "max" for no quota. Version 1 uses two files and writes -1.
int group_quota(const std::string& folder) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? static_cast<int>(ceil_div(quota, period)) : 0;
}

// Returns the lower of two limits, where 0 means no limit.
int tighter(int limit, int other) { return limit == 0 || other == 0 ? limit + other : std::min(limit, other); }

}  // namespace

CpuFeatures detect_cpu_features() {
  CpuFeatures features;
#if defined(__x86_64__)
  constexpr unsigned ymm_state = 0x6;
  constexpr unsigned zmm_state = 0xe0;
  constexpr unsigned tile_state = 0x60000;
  constexpr unsigned amx_bf16_tile_int8 = 1U << 22 | 1U << 24 | 1U << 25;
  const unsigned saved = saved_registers();
  const Cpuid extended = cpuid(7);
  features.avx2 = has_all(saved, ymm_state) && has_all(cpuid(1).ecx, bit_AVX | bit_FMA | bit_F16C) &&
                  has_all(extended.ebx, bit_AVX2);
  features.avx_vnni = features.avx2 && has_all(cpuid(7, 1).eax, bit_AVXVNNI);
  features.avx512 = features.avx2 && has_all(saved, zmm_state) &&
                    has_all(extended.ebx, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL);
  features.avx512_vnni = features.avx512 && has_all(extended.ecx, bit_AVX512VNNI);
  features.amx = features.avx512_vnni && has_all(saved, tile_state) && has_all(extended.edx, amx_bf16_tile_int8) &&
                 has_all(cpuid(7, 1).eax, bit_AVX512BF16) && request_amx();
#elif defined(__aarch64__) && defined(__linux__)
  features.neon_dot = (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#elif defined(__ARM_FEATURE_DOTPROD)
  features.neon_dot = true;
#endif
  return features;
}

std::string cpu_name() {
#if defined(__x86_64__)
  constexpr unsigned brand_leaf = 0x80000002;
  const std::array<Cpuid, 4> brand{cpuid(brand_leaf), cpuid(brand_leaf + 1), cpuid(brand_leaf + 2), Cpuid{}};
  const std::string name(reinterpret_cast<const char*>(brand.data()));
  const size_t first = name.find_first_not_of(' ');
  return first == std::string::npos ? "x86-64" : name.substr(first, name.find_last_not_of(' ') + 1 - first);
#else
  return "Arm";
#endif
}

int64_t physical_memory_bytes() {
#if defined(_WIN32)
  MEMORYSTATUSEX status{.dwLength = sizeof(MEMORYSTATUSEX)};
  return GlobalMemoryStatusEx(&status) ? static_cast<int64_t>(status.ullTotalPhys) : 0;
#else
  return int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
#endif
}

int default_thread_count() {
  const int logical = static_cast<int>(std::thread::hardware_concurrency());
  const int physical = usable_physical_cores();
  return std::max(1, tighter(physical > 0 ? physical : logical, cpu_quota()));
}

int cpu_quota(const std::string& root) {
  std::ifstream groups(root + "/proc/self/cgroup");
  int quota = 0;
  // A line is "number:controllers:path", and version 1 mounts each list of controllers under its own name.
  for (std::string number, controllers, path;
       getline(groups, number, ':') && getline(groups, controllers, ':') && getline(groups, path);) {
    const std::string mount = root + "/sys/fs/cgroup/" + controllers;  // NOLINT(performance-*): the file is short
    for (path += '/'; !path.empty();) {
      path.resize(path.rfind('/') == std::string::npos ? 0 : path.rfind('/'));
      quota = tighter(quota, group_quota(mount + path));
    }
  }
  return quota;
}

}  // namespace pinna
