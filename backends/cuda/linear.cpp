// Describes the GEMM and GEMV kernels to lowering (compute/lowering.h), and launches the one that lowering chose.
#include "backends/cuda/convolution.h"
#include "backends/cuda/gemm.h"

namespace pinna::cuda {
namespace {

// The GEMM of `exact` reads f32 at any address and of any K.
constexpr InputFormat f32_input{.type = DType::f32, .reads_any_type = false, .reads_overlapping_rows = true};

constexpr InputFormat tensor_core_input{.type = DType::f16,
                                        .k_multiple = tile_k,
                                        .reads_any_type = false,
                                        .reads_any_k = false,
                                        .alignment = vector_bytes,
                                        .reads_overlapping_rows = true};

}  // namespace

MatmulSupport matmul_support(const Gpu& gpu, const GpuWeights& weights) {
  if (weights.row_scales) {
    return {.gemm = {quantiser_input, quantiser_input}, .fuses_im2col = false, .repeats_residual = true};
  }
  const MatmulKernelSupport without_norm{.input = weights.is_exact() ? f32_input : tensor_core_input,
                                         .fused_norm_input = std::nullopt};
  MatmulSupport support{.gemv = without_norm, .gemm = without_norm, .fuses_im2col = false, .repeats_residual = true};
  if (weights.is_exact()) return support;  // The GEMV kernels use tensor cores, so `exact` always takes the GEMM.

  support.split_k = {.wave_tiles = gpu.multiprocessors, .min_k = gpu.tuning.min_split_k};
  support.fuses_im2col = suits_implicit_gemm(weights.shape) && weights.view.values.type == Element::f16;
  int64_t rows = gpu.tuning.gemv.max_rows;
  while (rows > 0 && !gemv_fits(gpu, weights, rows, /*has_norm=*/false)) --rows;
  support.max_gemv_rows = rows;
  if (rows > 0 && weights.shape.cols <= max_warp_norm_cols && gemv_fits(gpu, weights, rows, /*has_norm=*/true)) {
    support.gemv.fused_norm_input = warp_norm_input;
  }
  return support;
}

void add_op(Plan& plan, const Linear& op) {
  if (op.matmul == Matmul::gemv) return add_gemv(plan, op);
  add_gemm(plan, op);
}

}  // namespace pinna::cuda
