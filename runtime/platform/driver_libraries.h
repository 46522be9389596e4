#pragma once

// The file names under which each operating system installs the GPU drivers. The back ends load them at run time, so
// that one binary also starts on a machine without them.
namespace pinna {

#ifdef _WIN32
inline constexpr const char* cuda_driver_library = "nvcuda.dll";
inline constexpr const char* vulkan_loader_library = "vulkan-1.dll";
#else
inline constexpr const char* cuda_driver_library = "libcuda.so.1";
inline constexpr const char* vulkan_loader_library = "libvulkan.so.1";
#endif

}  // namespace pinna
