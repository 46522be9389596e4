// Chooses between the GEMV kernel and the two GEMM kernels, and chooses their tile sizes.
#pragma once

#include "backends/vulkan/target.h"
#include "vulkan_generated/kernels.h"

namespace pinna::vulkan {

enum class GemmVariant { gemv, plain, coopmat };

// gemm.glsl describes the tile sizes.
struct GemmTiling {
  GemmVariant variant = GemmVariant::plain;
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

// Returns true if an input of `rows` rows should take the GEMV kernel. In `exact` the answer depends on the weights
// alone, so that the order of a result's sum does not change with the number of rows.
bool prefers_gemv(const Target& target, const WeightsShape& weights, int64_t rows);
// Returns nothing if a row of x is too long for a workgroup's registers or shared memory.
std::optional<GemmTiling> choose_gemv_tiling(const Target& target, const WeightsShape& weights, int64_t rows);
GemmTiling choose_gemm_tiling(const Target& target, const WeightsShape& weights, int64_t rows);

}  // namespace pinna::vulkan
