// Chooses the tile sizes of the GEMV kernel, and chooses between the two GEMM kernels and their tile sizes.
#pragma once

#include "backends/vulkan/target.h"
#include "compute/matmul_support.h"
#include "vulkan_generated/kernels.h"

namespace pinna::vulkan {

enum class GemmVariant { gemv, plain, coopmat };

// gemm.glsl describes the tile sizes.
struct GemmTiling {
  GemmVariant variant = GemmVariant::plain;
  bool is_int8 = false;
  bool sums_by_tile = false;
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  int64_t subtile_m = 0;
  int64_t subtile_n = 0;
  MmaShape mma;
  int64_t threads = 0;

  const Shader<GemmKernel>& shader() const;
  GemmKernel::Constants constants() const;
  int64_t tile_count(int64_t rows, int64_t columns) const;
};

// Describes the kernels for these weights to lowering.
MatmulSupport matmul_support(const Target& target, const WeightsShape& weights);

// Returns nothing if a row of x is too long for a workgroup's registers or shared memory.
std::optional<GemmTiling> choose_gemv_tiling(const Target& target, const WeightsShape& weights, int64_t rows);
GemmTiling choose_gemm_tiling(const Target& target, const WeightsShape& weights, int64_t rows, int64_t k_splits = 1);

}  // namespace pinna::vulkan
