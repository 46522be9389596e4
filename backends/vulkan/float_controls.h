// Unless a shader asks otherwise, Vulkan lets a driver assume that no float is infinite or NaN, and flush subnormals to
// zero. The kernels mask with minus infinity, and small f16 weights are subnormal. A shader may ask only for what its
// device supports, so the request is added to the SPIR-V when a pipeline is made.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace pinna::vulkan {

struct FloatControls {
  bool keeps_f32_infinities = false;
  bool keeps_f16_infinities = false;
  bool keeps_f16_subnormals = false;
};

std::vector<uint32_t> with_float_controls(std::span<const uint32_t> spirv, const FloatControls& controls);

}  // namespace pinna::vulkan
