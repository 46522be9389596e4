// A SIMD vector of eight floats, written with the compiler's vector extension, which becomes AVX2 where the CPU has it.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <numbers>

namespace pinna {

inline constexpr int64_t lane_count = 8;

using Lanes = float __attribute__((vector_size(lane_count * sizeof(float)), aligned(alignof(float))));

inline Lanes load_lanes(const float* from) {
  Lanes lanes;
  std::memcpy(&lanes, from, sizeof lanes);
  return lanes;
}

inline void store_lanes(float* to, const Lanes& lanes) { std::memcpy(to, &lanes, sizeof lanes); }

// Computes e^x to a few units in the last place, for x from -80 to 80. It has no call and no branch, so that a loop
// over it vectorises.
inline float exp_of(float x) {
  constexpr float rounder = 0x1.8p23F;  // Adding this leaves the nearest integer in the low bits.
  x = std::min(std::max(x, -80.0F), 80.0F);
  const float shifted = x * std::numbers::log2e_v<float> + rounder;
  const float r = x - (shifted - rounder) * std::numbers::ln2_v<float>;
  const float series =
      1 + r * (1 + r * (0.5F + r * (1.0F / 6 + r * (1.0F / 24 + r * (1.0F / 120 + r * (1.0F / 720))))));
  return std::bit_cast<float>(std::bit_cast<uint32_t>(series) + (std::bit_cast<uint32_t>(shifted) << 23));
}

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
