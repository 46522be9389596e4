// The file names under which each operating system installs the GPU drivers. The back ends load them at run time, so
// that one binary also starts on a machine without them. Of several names, the first that loads is used.
#pragma once

#include <array>

namespace pinna {

#if defined(_WIN32)
inline constexpr std::array cuda_driver_libraries{"nvcuda.dll"};
inline constexpr std::array nvml_libraries{"nvml.dll"};
inline constexpr std::array vulkan_libraries{"vulkan-1.dll"};
#elif defined(__APPLE__)
inline constexpr std::array cuda_driver_libraries{"libcuda.dylib"};
inline constexpr std::array nvml_libraries{"libnvidia-ml.dylib"};
// macOS has no Vulkan of its own. An app ships MoltenVK beside Pinna, or the user has it from the SDK or Homebrew.
inline constexpr std::array vulkan_libraries{"@loader_path/libMoltenVK.dylib", "libvulkan.1.dylib", "libMoltenVK.dylib",
                                             "/usr/local/lib/libvulkan.1.dylib", "/opt/homebrew/lib/libMoltenVK.dylib"};
#else
inline constexpr std::array cuda_driver_libraries{"libcuda.so.1"};
inline constexpr std::array nvml_libraries{"libnvidia-ml.so.1"};
inline constexpr std::array vulkan_libraries{"libvulkan.so.1"};
#endif

}  // namespace pinna
