#include "backends/vulkan/driver_facts.h"

namespace pinna::vulkan {

int64_t choose_subgroup_size(const DriverFacts& facts) {
  if (facts.can_choose_subgroup) {
    return std::clamp(vendor_tuning(facts.vendor_id).subgroup_size, facts.min_subgroup, facts.max_subgroup);
  }
  // AMD's GPUs before RDNA have only one size, so their drivers offer no choice.
  return facts.min_subgroup > 0 && facts.min_subgroup == facts.max_subgroup ? facts.min_subgroup : 1;
}

bool has_fast_coopmat(const DriverFacts& facts) {
  // Xe2 is the first of Intel's GPUs to have no subgroups of 8.
  if (facts.vendor_id == intel_vendor_id) return facts.min_subgroup >= 16;
  // Mesa offers the matrices only where AMD's hardware has them, which is from RDNA3 on. AMD's own drivers emulate them
  // elsewhere. The mixed-sign dot product came with the same generation.
  const bool is_amds_own =
      facts.driver_id == VK_DRIVER_ID_AMD_PROPRIETARY || facts.driver_id == VK_DRIVER_ID_AMD_OPEN_SOURCE;
  return !is_amds_own || facts.has_mixed_sign_dot_product;
}

}  // namespace pinna::vulkan
