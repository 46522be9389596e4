// A field that a set leaves out keeps its default from tuning.h. All tiles and thresholds were chosen on an H100.
#include "backends/cuda/tuning.h"

namespace pinna::cuda {
namespace {

#define PINNA_HOPPER_GEMM_KERNEL(output, cols) {Element::output, (cols), #output "_" #cols},
constexpr HopperGemmKernel hopper_gemm_kernels[] = {PINNA_HOPPER_GEMM_TILES(PINNA_HOPPER_GEMM_KERNEL)};
#undef PINNA_HOPPER_GEMM_KERNEL

// The two older sets assume a GeForce, whose tensor cores accumulate in f32 at a quarter of a data-centre GPU's rate.
constexpr RateTuning geforce_rates{.flops_per_sm_cycle = 400, .exact_slowdown = 5};

constexpr Tuning turing_tuning{
    .name = "turing",
    .shared_bytes = 64 << 10,
    .rates = geforce_rates,
    .mma_gemm = {.large_tile = large_turing_tile},
};

constexpr Tuning mma_tuning{
    .name = "mma",
    .shared_bytes = 99 << 10,
    .rates = geforce_rates,
    .mma_gemm = {.large_tile = large_mma_tile, .has_narrow_tile = true},
};

constexpr Tuning hopper_tuning{
    .name = "hopper",
    .shared_bytes = 227 << 10,
    .rates = {.flops_per_sm_cycle = 2000, .exact_slowdown = 25},
    .hopper_gemm = {.kernels = hopper_gemm_kernels},
};

}  // namespace

const Tuning& tuning_for(KernelSet set) {
  if (set == KernelSet::hopper) return hopper_tuning;
  return set == KernelSet::mma ? mma_tuning : turing_tuning;
}

}  // namespace pinna::cuda
