// Detects the processor's instruction sets, and how many of its cores this process may use.
#pragma once

#include <cstdint>
#include <string>

namespace pinna {

// Instruction sets that both the processor and the operating system support.
struct CpuFeatures {
  bool avx2 = false;  // This includes FMA and F16C.
  bool avx_vnni = false;
  bool avx512 = false;  // This stands for the F, BW, DQ and VL subsets together.
  bool avx512_vnni = false;
  bool amx = false;  // This includes both the int8 and the bf16 tile instructions.
  bool neon_dot = false;
};

// On Linux, this function also asks the kernel for permission to use AMX, which is granted to the whole process.
CpuFeatures detect_cpu_features();

std::string cpu_name();
int64_t physical_memory_bytes();

// Returns the number of physical cores that the process may run on, or its container's CPU quota if that is less.
int default_thread_count();

// Returns the CPU quota that Linux control groups give this process, in cores and rounded up, or 0 if there is none.
// Tests pass a `root` folder that holds stand-ins for /proc and /sys.
int cpu_quota(const std::string& root = "");

}  // namespace pinna
