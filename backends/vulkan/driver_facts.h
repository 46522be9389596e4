// What a driver reports about a GPU, and the choices that follow from it. This holds no Vulkan object, so the choices
// can be tested on the recorded properties of GPUs that are not at hand.
#pragma once

#include <vulkan/vulkan_core.h>

#include "backends/vulkan/target.h"

namespace pinna::vulkan {

struct DriverFacts {
  uint32_t vendor_id = 0;
  VkDriverId driver_id{};
  // Both are 0 before Vulkan 1.3, where a driver need not keep to the subgroup size that it reports.
  int64_t min_subgroup = 0;
  int64_t max_subgroup = 0;
  bool can_choose_subgroup = false;
  // The GPU has an instruction for the dot product of four signed with four unsigned bytes.
  bool has_mixed_sign_dot_product = false;
};

// Returns the subgroup size that the shaders may rely on, or 1 if there is none.
int64_t choose_subgroup_size(const DriverFacts& facts);

// Some drivers offer cooperative matrices on GPUs whose matrix units are missing or unsuited. The plain kernels are
// faster there.
bool has_fast_coopmat(const DriverFacts& facts);

}  // namespace pinna::vulkan
