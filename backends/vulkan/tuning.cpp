#include "backends/vulkan/tuning.h"

#include <array>
#include <utility>

#include "compute/decode_state.h"

namespace pinna::vulkan {
namespace {

constexpr std::array<std::pair<uint32_t, VendorTuning>, 2> vendor_table{{
    {nvidia_vendor_id, {.subgroup_size = 32, .packs_to_nearest = true}},
    // On Intel's GPUs a subgroup has the same registers whatever its size, so the smallest leaves each thread the most.
    {intel_vendor_id, {.subgroup_size = 1}},
}};
constexpr VendorTuning other_vendors{.subgroup_size = 32};
// AMD's GPUs before RDNA have subgroups of this size only.
constexpr int64_t gcn_wave_size = 64;

// These values were chosen on NVIDIA's Hopper GPUs. device_tuning() has the changes for other vendors.
constexpr Tuning discrete_gpu_tuning{
    .plain = {.gemv_row_limit = 64, .core_flops = 2e11},
    .coopmat = {.gemv_row_limit = 24, .core_flops = 1.6e12},
    .rates = {.core_bytes_per_second = 1.5e10, .dispatch_seconds = 4e-6},
    // Both plain tiles must fit the specification's minimum limits, because there is no kernel to fall back on.
    .plain_gemm = {.large = {.m = 128, .n = 64, .k = 16, .thread_m = 8, .thread_n = 8},
                   .small = {.m = 64, .n = 64, .k = 16, .thread_m = 8, .thread_n = 4},
                   .large_tiles_per_core = 1,
                   .large_int8_tiles_per_core = 3},
    .coopmat_gemm = {.large = {.m = 4, .n = 4},
                     .narrow = {.m = 4, .n = 3},
                     .small = {.m = 2, .n = 2},
                     .tall = {.m = 3, .n = 2},
                     .max_mmas_along_k = 8,
                     .large_tiles_per_core = 0.75,
                     .resident_workgroups = 2,
                     .min_split_k = 512},
    .gemv = {.max_rows = max_beams,
             .max_threads = 384,
             .thread_multiple = 32,
             .max_vec8s_per_thread = 10,
             .resident_threads_one_row = 1024,
             .resident_threads_more_rows = 640},
    .attention = {.plain = {.tile = {.queries = 64, .keys = 48}, .threads = 128},
                  .plain_wide_head = {.tile = {.queries = 32, .keys = 32}, .threads = 128},
                  .plain_f16 = {.tile = {.queries = 64, .keys = 64}, .threads = 128},
                  .coopmat2 = {.queries = 64, .keys = 64},
                  .coopmat_subgroups = 4,
                  .coopmat_key_mmas = 4,
                  .coopmat_wide_head_key_mmas = 2,
                  .wide_head_size = 64,
                  .cached_keys_per_thread = 8,
                  .workgroups_per_core = 2},
    .row_reduction =
        {.max_quads_16_bit = 10, .max_quads_32_bit = 6, .min_lanes = 8, .max_lanes = 512, .min_threads = 128},
    .elementwise = {.large_op_quads = 1 << 17, .quads_per_thread = 4},
    .logits_per_thread = 4,
    .workgroup_threads = 256,
    .assumed_cores = 24,
};

constexpr Tuning integrated_gpu_tuning = [] {
  Tuning tuning = discrete_gpu_tuning;
  tuning.assumed_cores = 4;
  return tuning;
}();

// A software device such as lavapipe takes minutes to compile long unrolled kernels, so it gets small tiles.
constexpr Tuning software_gpu_tuning = [] {
  Tuning tuning = integrated_gpu_tuning;
  tuning.plain.core_flops = 5e9;
  tuning.coopmat.core_flops = 5e9;
  tuning.rates = {.scale_with_cores = false, .core_bytes_per_second = 2e9, .dispatch_seconds = 1e-4};
  tuning.large_gemm_tiles = false;
  tuning.coopmat_gemm.max_mmas_along_k = 2;
  tuning.gemv.max_rows = 2;
  tuning.attention.plain_f16 = tuning.attention.plain = tuning.attention.plain_wide_head;
  tuning.attention.coopmat_key_mmas = 2;
  tuning.attention.cached_keys_per_thread = 4;
  tuning.row_reduction.max_quads_16_bit = 2;
  tuning.row_reduction.max_quads_32_bit = 2;
  return tuning;
}();

}  // namespace

VendorTuning vendor_tuning(uint32_t vendor_id) {
  for (const auto& [id, tuning] : vendor_table) {
    if (id == vendor_id) return tuning;
  }
  return other_vendors;
}

Tuning device_tuning(DeviceKind kind, uint32_t vendor_id, int64_t subgroup_size) {
  if (kind == DeviceKind::software_gpu) return software_gpu_tuning;
  Tuning tuning = kind == DeviceKind::discrete_gpu ? discrete_gpu_tuning : integrated_gpu_tuning;
  if (vendor_id == intel_vendor_id) {
    // The accumulators of 4 x 4 matrices would fill all 128 of a subgroup's registers.
    tuning.coopmat_gemm.large = tuning.coopmat_gemm.narrow = {.m = 4, .n = 2};
  } else if (vendor_id == amd_vendor_id && subgroup_size == gcn_wave_size) {
    // Up to Vega, a SIMD holds two waves only if each needs at most 128 registers and 8 KB of shared memory.
    tuning.large_gemm_tiles = false;
    tuning.gemv.max_vec8s_per_thread = 5;
    tuning.attention.plain = {.tile = {.queries = 64, .keys = 16}, .threads = 256};
    tuning.attention.plain_wide_head = {.tile = {.queries = 32, .keys = 16}, .threads = 256};
    tuning.attention.plain_f16 = {.tile = {.queries = 64, .keys = 32}, .threads = 256};
    tuning.attention.cached_keys_per_thread = 4;
  }
  return tuning;
}

}  // namespace pinna::vulkan
