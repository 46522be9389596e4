// What people call the API's enumerations. A name's position is its value.
#pragma once

#include <array>

namespace pinna::demo {

inline constexpr std::array backend_names{"auto", "cpu", "cuda", "vulkan"};
inline constexpr std::array precision_names{"balanced", "exact", "fast"};
inline constexpr std::array device_kind_names{"CPU", "discrete GPU", "integrated GPU", "software GPU"};

}  // namespace pinna::demo
