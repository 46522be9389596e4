// The types behind kernels.h, which cmake/vulkan_reflect.py generates from shaders/. Each kernel has a struct there
// with `bindings`, `constants` (its specialisation constants) and `parameters` (its push constants), under the names
// that the shader gives them.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "compute/tensor.h"
#include "core/error.h"

namespace pinna::vulkan {

inline constexpr uint32_t max_bindings = 10;
// Every Vulkan device has at least this many bytes of push constants.
inline constexpr uint32_t max_parameter_bytes = 128;

// Shaders access rows in vectors of four consecutive elements (quads) or of eight (vec8s).
inline constexpr int64_t quad_size = 4;
inline constexpr int64_t vec8_size = 8;

// A value for a shader's `uint`. Making one from a number that does not fit fails as `limit`.
struct ShaderUint {
  ShaderUint(int64_t value) : bits(static_cast<uint32_t>(value)) {
    if (value != bits) fail(ErrorCode::limit, "a size of ", value, " is past the limit of the Vulkan kernels");
  }

  uint32_t bits;
};

struct SpecConstant {
  uint32_t id;
  uint32_t value;

  auto operator<=>(const SpecConstant&) const = default;
};

// These are the ids of the specialisation constants that common.glsl declares for every kernel.
inline constexpr uint32_t threads_constant_id = 16;
inline constexpr uint32_t subgroup_constant_id = 17;
inline constexpr uint32_t packs_to_nearest_constant_id = 18;
inline constexpr uint32_t lockstep_constant_id = 19;

inline int64_t value_of(std::span<const SpecConstant> constants, uint32_t id) {
  for (const SpecConstant& constant : constants) {
    if (constant.id == id) return constant.value;
  }
  fail(ErrorCode::device, "a Vulkan kernel lacks the specialisation constant ", id);
}

// Returns the size of STANDARD_PARAMETERS in common.glsl: an offset and a stride for each binding, and then the index
// of the dispatch's first workgroup.
constexpr size_t standard_parameter_bytes(size_t bindings) { return (2 * bindings + 1) * sizeof(uint32_t); }

struct ShaderCode {
  const char* name;
  std::span<const uint32_t> words;
  // Returns the total size of the shader's `shared` variables. The function is generated from the SPIR-V.
  int64_t (*shared_bytes)(std::span<const SpecConstant> constants);
};

// One of the shaders that implement a kernel. For example, gemm.comp and gemv.comp both take a GemmKernel.
template <class Kernel>
struct Shader : ShaderCode {};

}  // namespace pinna::vulkan
