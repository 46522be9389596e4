// A SIMD vector of eight floats, written with the compiler's vector extension, which becomes AVX2 where the CPU has it.
#pragma once

#include <cstdint>
#include <cstring>

namespace pinna {

inline constexpr int64_t lane_count = 8;

using Lanes = float __attribute__((vector_size(lane_count * sizeof(float)), aligned(alignof(float))));

inline Lanes load_lanes(const float* from) {
  Lanes lanes;
  std::memcpy(&lanes, from, sizeof lanes);
  return lanes;
}

inline void store_lanes(float* to, const Lanes& lanes) { std::memcpy(to, &lanes, sizeof lanes); }

#ifdef __x86_64__
template <class Kernel>
[[gnu::target("avx2,fma"), gnu::flatten]] void run_with_avx2(const Kernel& kernel) {
  kernel();
}
#endif

// Calls `kernel`. On a CPU with AVX2 and FMA it runs a copy that is compiled for those, into which every function that
// it calls in the same source file is inlined.
template <class Kernel>
void run_vectorised(const Kernel& kernel) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return run_with_avx2(kernel);
#endif
  kernel();
}

}  // namespace pinna
