// A physical device, and what the kernels may use of it.
#pragma once

#include <optional>

#include "backends/vulkan/instance.h"
#include "compute/backend.h"

namespace pinna::vulkan {

// A cooperative product of f16 operands with f32 sums.
struct MatrixShape {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
  bool has_f16_sums = false;  // attention narrows its weights through them
};

inline constexpr int64_t workgroup_matrix_threads = 128;

// The defaults are the least that the specification allows.
struct Limits {
  int64_t binding_bytes = int64_t{1} << 27;
  int64_t allocation_bytes = int64_t{1} << 30;
  int64_t shared_bytes = 16384;
  int64_t threads = 128;
  int64_t groups = 65535;
  int64_t subgroup = 1;  // above 1 where pipelines can fix it
  bool packs_to_nearest = false;
  bool short_kernels = false;  // a software device takes minutes to compile the long, unrolled ones
  std::optional<MatrixShape> matrices;
  bool workgroup_matrices = false;  // NVIDIA's, for workgroups of `workgroup_matrix_threads`
};

struct Adapter {
  std::shared_ptr<Instance> instance;
  VkPhysicalDevice handle = VK_NULL_HANDLE;
  DeviceInfo info;
  VkPhysicalDeviceProperties properties{};
  VkPhysicalDeviceMemoryProperties memory{};
  std::vector<VkExtensionProperties> extensions;
  uint32_t queue_family = 0;
  int64_t cores = 0;  // multiprocessors or compute units; a guess where the driver does not say
  Limits limits;

  bool has_extension(std::string_view name) const;
  // Fails as `unavailable` unless the set is empty or one of info.kernel_sets.
  Limits limits_of(const std::string& kernel_set) const;
};

// Those that can run the kernels. Fails as `unavailable`, with the reason, if there are none.
std::vector<Adapter> find_adapters(const std::shared_ptr<Instance>& instance);

}  // namespace pinna::vulkan
