// Converts between float and the bit patterns of f16 and bf16. Narrowing rounds to nearest, with ties to even.
#pragma once

#include <bit>
#include <cstdint>

namespace pinna {

inline float f16_to_float(uint16_t half) {
  const uint32_t sign = uint32_t{half & 0x8000U} << 16;
  const uint32_t rest = half & 0x7fffU;
  if (rest >= 0x7c00) return std::bit_cast<float>(sign | 0x7f800000U | (rest << 13));
  const float magnitude =
      rest < 0x400 ? static_cast<float>(rest) * 0x1p-24F : std::bit_cast<float>((rest << 13) + ((127U - 15U) << 23));
  return std::bit_cast<float>(sign | std::bit_cast<uint32_t>(magnitude));
}

inline uint16_t float_to_f16(float value) {
  const uint32_t sign = (std::bit_cast<uint32_t>(value) >> 16) & 0x8000U;
  const uint32_t rest = std::bit_cast<uint32_t>(value) & 0x7fffffffU;
  if (rest > 0x7f800000U) return sign | 0x7e00U;
  if (rest >= std::bit_cast<uint32_t>(65520.0F)) return sign | 0x7c00U;
  // The result is subnormal here. Floats from 0.5 to 1 are 2^-24 apart, as f16's subnormals are, so adding 0.5 rounds
  // the value and leaves the subnormal's bits at the bottom of the mantissa.
  if (rest < std::bit_cast<uint32_t>(0x1p-14F)) {
    return sign | (std::bit_cast<uint32_t>(std::bit_cast<float>(rest) + 0.5F) & 0x7ffU);
  }
  return sign | ((rest - ((127U - 15U) << 23) + 0xfffU + ((rest >> 13) & 1U)) >> 13);
}

inline float bf16_to_float(uint16_t half) { return std::bit_cast<float>(uint32_t{half} << 16); }

inline uint16_t float_to_bf16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  if ((bits & 0x7fffffffU) > 0x7f800000U) return (bits >> 16) | 0x40U;
  return (bits + 0x7fffU + ((bits >> 16) & 1U)) >> 16;
}

}  // namespace pinna
