// What the choice of kernels and tiles depends on. It holds no Vulkan object, so choices can be made for any GPU.
#pragma once

#include <algorithm>
#include <bit>
#include <optional>

#include "backends/vulkan/shader.h"
#include "backends/vulkan/tuning.h"
#include "compute/matmul_support.h"

namespace pinna::vulkan {

// The shape of a cooperative matrix multiply-accumulate (MMA) with f16 operands and f32 accumulators.
struct MmaShape {
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  // Attention needs f16 accumulator matrices of the same shape too, to convert its probabilities to f16.
  bool has_f16_accumulators = false;
  // This is the K of matrices with the same M and N, int8 operands and int32 accumulators, or 0 if there are none.
  int64_t int8_k = 0;
};

// The workgroup-scope matrices of VK_NV_cooperative_matrix2 are used with workgroups of this size only.
inline constexpr int64_t coopmat2_threads = 128;
// Every side of those matrices is a multiple of this.
inline constexpr int64_t coopmat2_granularity = 32;

// quantise.comp gives a row one workgroup, in which each thread holds this many values.
inline constexpr int64_t quantiser_thread_values = 16;

// What the kernels may use of a device. The defaults are the minimum that the Vulkan specification guarantees.
struct Limits {
  int64_t binding_bytes = int64_t{1} << 27;
  int64_t allocation_bytes = int64_t{1} << 30;
  int64_t shared_bytes = 16384;
  int64_t threads = 128;
  int64_t groups = 65535;
  // This is the subgroup size if pipelines can fix it, and 1 otherwise.
  int64_t subgroup = 1;
  bool packs_to_nearest = false;
  bool lockstep = false;
  bool int8_dot_product = false;
  // This is true if the device computes in f16, and keeps its subnormals.
  bool f16_arithmetic = false;
  std::optional<MmaShape> coopmat;
  bool coopmat2 = false;

  // Returns the most bytes that a tensor may span and still fit a binding, which is rounded outwards at both ends.
  int64_t bindable_bytes() const { return binding_bytes - 2 * Buffer::alignment; }
};

struct Target {
  Limits limits;
  Tuning tuning;
  // This counts streaming multiprocessors or compute units.
  int64_t cores = 0;

  bool uses_coopmat(Precision precision) const { return limits.coopmat && precision != Precision::exact; }
  // Cooperative matrices in f16 are faster than int8 dot products, so a device with only those has no int8 GEMM.
  bool uses_int8_gemm(const WeightsShape& weights) const {
    return suits_int8_gemm(weights) && weights.cols <= limits.threads * quantiser_thread_values &&
           limits.int8_dot_product && (!limits.coopmat || limits.coopmat->int8_k > 0);
  }
  const KernelSetTuning& kernel_set_tuning(Precision precision) const {
    return uses_coopmat(precision) ? tuning.coopmat : tuning.plain;
  }
  int64_t workgroup_threads() const { return std::min(limits.threads, tuning.workgroup_threads); }
  // Returns how many workgroups of an attention kernel it takes to fill the device.
  int64_t attention_workgroups() const { return tuning.attention.workgroups_per_core * cores; }
  // Returns how many quads each thread takes of an op that has this many and treats them one by one.
  int64_t quads_per_thread(int64_t quads) const {
    return quads > tuning.elementwise.large_op_quads ? tuning.elementwise.quads_per_thread : 1;
  }
  // Returns how many threads share a reduction that has work for `wanted`. That is a power of two.
  int64_t lanes_for(int64_t wanted) const {
    const int64_t most = std::bit_floor<uint64_t>(std::min(limits.threads, tuning.row_reduction.max_lanes));
    return std::clamp<int64_t>(std::bit_ceil<uint64_t>(wanted), tuning.row_reduction.min_lanes, most);
  }

  // Returns a kernel's own specialisation constants followed by those that common.glsl declares.
  std::vector<SpecConstant> with_common_constants(std::vector<SpecConstant> constants, int64_t threads) const {
    constants.push_back({threads_constant_id, ShaderUint(threads).bits});
    constants.push_back({subgroup_constant_id, ShaderUint(limits.subgroup).bits});
    constants.push_back({packs_to_nearest_constant_id, limits.packs_to_nearest});
    constants.push_back({lockstep_constant_id, limits.lockstep});
    return constants;
  }

  // Returns true if the device has the threads and the shared memory for one workgroup of a specialised shader.
  template <class Kernel>
  bool fits(const Shader<Kernel>& shader, const typename Kernel::Constants& constants, int64_t threads) const {
    const Kernel kernel{.constants = constants};
    return threads <= limits.threads &&
           shader.shared_bytes(with_common_constants(kernel.own_constants(), threads)) <= limits.shared_bytes;
  }
};

}  // namespace pinna::vulkan
