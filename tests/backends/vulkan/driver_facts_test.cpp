// The choices for GPUs that are not at hand, from the properties that their drivers report.
#include "backends/vulkan/driver_facts.h"

#include <doctest/doctest.h>

#include "backends/vulkan/gemm_tiling.h"

namespace pinna::test {
namespace {

using namespace vulkan;

constexpr DriverFacts geforce{nvidia_vendor_id, VK_DRIVER_ID_NVIDIA_PROPRIETARY, 32, 32, true, true};
constexpr DriverFacts vega_on_mesa{amd_vendor_id, VK_DRIVER_ID_MESA_RADV, 64, 64, false, false};
constexpr DriverFacts rdna2_on_windows{amd_vendor_id, VK_DRIVER_ID_AMD_PROPRIETARY, 32, 64, true, false};
constexpr DriverFacts rdna3_on_windows{amd_vendor_id, VK_DRIVER_ID_AMD_PROPRIETARY, 32, 64, true, true};
constexpr DriverFacts rdna3_on_mesa{amd_vendor_id, VK_DRIVER_ID_MESA_RADV, 32, 64, true, true};
constexpr DriverFacts arc_alchemist{intel_vendor_id, VK_DRIVER_ID_INTEL_PROPRIETARY_WINDOWS, 8, 32, true, true};
constexpr DriverFacts arc_xe2{intel_vendor_id, VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA, 16, 32, true, true};

TEST_CASE("cooperative matrices are not used where they are emulated") {
  for (const DriverFacts& fast : {geforce, rdna3_on_windows, rdna3_on_mesa, arc_xe2}) CHECK(has_fast_coopmat(fast));
  for (const DriverFacts& slow : {rdna2_on_windows, arc_alchemist}) CHECK(!has_fast_coopmat(slow));
}

TEST_CASE("a subgroup size is relied on if it can be chosen, or if there is only one") {
  CHECK(choose_subgroup_size(geforce) == 32);
  CHECK(choose_subgroup_size(rdna2_on_windows) == 32);
  CHECK(choose_subgroup_size(arc_xe2) == 16);
  CHECK(choose_subgroup_size(vega_on_mesa) == 64);
  CHECK(choose_subgroup_size({.min_subgroup = 4, .max_subgroup = 32}) == 1);
  CHECK(choose_subgroup_size({}) == 1);
}

TEST_CASE("the accumulators of a GEMM take at most half of Intel's registers") {
  constexpr int64_t register_file_bytes = int64_t{128} * 64;
  const Target xe2{.limits = {.shared_bytes = 49152, .threads = 1024, .subgroup = 16, .coopmat = MmaShape{8, 16, 16}},
                   .tuning = device_tuning(DeviceKind::discrete_gpu, intel_vendor_id, 16),
                   .cores = 20};
  const GemmTiling tiling = choose_gemm_tiling(xe2, {5120, 1280}, 1500);
  CHECK(tiling.variant == GemmVariant::coopmat);
  CHECK(tiling.subtile_m * tiling.subtile_n * size_of(DType::f32) <= register_file_bytes / 2);
}

}  // namespace
}  // namespace pinna::test
