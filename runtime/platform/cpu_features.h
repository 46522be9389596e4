// What the processor can do, and how much of it this process may use.
#pragma once

#include <cstdint>
#include <string>

namespace pinna {

// Instruction sets that both the processor and the operating system support.
struct CpuFeatures {
  bool avx2 = false;  // with FMA and F16C
  bool avx_vnni = false;
  bool avx512 = false;  // F, BW, DQ and VL
  bool avx512_vnni = false;
  bool amx = false;  // int8 and bf16 tiles
  bool neon_dot = false;
};

// On Linux this also asks for the use of AMX, which the kernel grants to the whole process.
CpuFeatures detect_cpu_features();

std::string cpu_name();
int64_t physical_memory_bytes();

// One for each physical core that the process may run on, but no more than its container's quota pays for.
int default_thread_count();

// The cores' worth of time that Linux control groups allow this process, rounded up; 0 for no limit. `root` is put
// before /proc and /sys.
int cpu_quota(const std::string& root = "");

}  // namespace pinna
