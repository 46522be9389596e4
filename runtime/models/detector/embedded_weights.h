// The detector's safetensors file, which the build puts into the library.
#pragma once

#include <cstddef>
#include <span>

namespace pinna {

// Empty in a build without it.
std::span<const std::byte> embedded_detector_weights();

}  // namespace pinna
