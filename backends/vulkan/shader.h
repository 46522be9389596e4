// What the structs that are reflected from shaders/ are made of. Each kernel's has `bindings`, `constants` (for
// specialisation) and `parameters` (the push constants), under the names that the shader gives them.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "compute/tensor.h"
#include "core/error.h"

namespace pinna::vulkan {

inline constexpr uint32_t max_bindings = 10;
inline constexpr uint32_t max_parameter_bytes = 128;

// A shader's `uint`.
struct Word {
  Word(int64_t value) : bits(static_cast<uint32_t>(value)) {
    if (value != bits) fail(ErrorCode::limit, "a size of ", value, " is past the limit of the Vulkan kernels");
  }

  uint32_t bits;
};

struct Constant {
  uint32_t id;
  uint32_t value;

  auto operator<=>(const Constant&) const = default;
};

// An offset and a stride for each binding, and the first group: STANDARD_PARAMETERS in common.glsl.
constexpr size_t standard_parameter_bytes(size_t bindings) { return (2 * bindings + 1) * sizeof(uint32_t); }

struct ShaderCode {
  const char* name;
  std::span<const uint32_t> words;
};

// One variant of a kernel.
template <class Kernel>
struct Shader : ShaderCode {};

}  // namespace pinna::vulkan
