// Launches the f32 GEMM, or a tensor-core GEMM with the kernels that it needs before and after it.
#include "backends/cuda/gemm.h"

#include "backends/cuda/gemm_hopper.h"
#include "backends/cuda/kernels/shared_memory.h"
#include "core/error.h"
#include "core/integers.h"

namespace pinna::cuda {
namespace {

void add_f32_gemm(Plan& plan, const Linear& op) {
  constexpr int64_t tile = GemmArguments::f32_tile;
  plan.launch({"gemm", "gemm_f32"},
              {.grid = {ceil_div(op.x.rows, tile), ceil_div(op.weights->shape.rows, tile)},
               .block = {GemmArguments::f32_threads}},
              GemmArguments{view_of(op.x), on_gpu(*op.weights).view, epilogue_of(op)});
}

Extent grid_of(const MmaTile& tile, const Epilogue& epilogue) {
  return {ceil_div(epilogue.rows, tile.rows), ceil_div(epilogue.cols, tile.cols)};
}

int64_t shared_bytes_of(const MmaTile& tile) { return int64_t{tile.stages} * gemm_stage_bytes(tile.rows, tile.cols); }

MmaTile choose_mma_tile(const Gpu& gpu, const GemmArguments& gemm) {
  const Epilogue& epilogue = gemm.epilogue;
  const MmaGemmTuning& tuning = gpu.tuning.mma_gemm;
  const auto blocks = [&](const MmaTile& tile) { return grid_of(tile, epilogue).x * grid_of(tile, epilogue).y; };
  if (100 * blocks(tuning.large_tile) < tuning.min_large_tile_fill_percent * gpu.multiprocessors) return small_mma_tile;
  // A wave is as many blocks as the GPU runs at once. If narrow tiles need no more waves than large ones, they fill the
  // last wave better, and each wave is shorter.
  const int64_t resident = std::max<int64_t>(gpu.shared_bytes_per_sm / shared_bytes_of(tuning.large_tile), 1);
  const auto waves = [&](const MmaTile& tile) { return ceil_div(blocks(tile), resident * gpu.multiprocessors); };
  const bool narrow_pays = waves(tuning.large_tile) > 1 && waves(narrow_mma_tile) == waves(tuning.large_tile);
  return tuning.has_narrow_tile && narrow_pays && !is_split(gemm) ? narrow_mma_tile : tuning.large_tile;
}

void add_mma_gemm(Plan& plan, const GemmArguments& gemm) {
  const MmaTile tile = choose_mma_tile(plan.gpu, gemm);
  plan.launch({"gemm_mma", concat("gemm_mma_", operand_name(gemm), "_", tile.rows, "x", tile.cols)},
              {.grid = grid_of(tile, gemm.epilogue), .block = {tile.threads()}, .shared_bytes = shared_bytes_of(tile)},
              gemm);
}

void add_tensor_core_gemm(Plan& plan, const Linear& op, const Epilogue& epilogue) {
  const GpuWeights& weights = on_gpu(*op.weights);
  GemmArguments gemm{view_of(op.x), weights.view, epilogue};
  const bool is_in_blocks = weights.view.values.type == Element::int8;
  if (is_in_blocks) gemm.weights = weights_view_of(add_dequantisation(plan, weights));
  if (weights.row_scales) {
    const Int8Operand x{plan.workspace(WorkspaceKind::input, DType::f16, op.x.rows, weights.view.cols),
                        plan.workspace(WorkspaceKind::input_scales, DType::f32, 1, op.x.rows)};
    add_quantisation(plan, op.x, op.norm, x);
    gemm.x = view_of(x.pairs);
    gemm.epilogue.row_scales = static_cast<const float*>(pointer_to(x.scales));
    gemm.epilogue.col_scales = static_cast<const float*>(pointer_to(weights.row_scales));
  }
  gemm.split = {.cols = divisor_of(epilogue.cols / op.k_splits),
                .k_tiles = narrow(gemm.weights.values.stride / tile_k / op.k_splits)};
  if (plan.gpu.set == KernelSet::hopper) return add_hopper_gemm(plan, gemm, /*weights_are_constant=*/!is_in_blocks);
  add_mma_gemm(plan, gemm);
}

// Returns whether the tensor-core kernels can apply the epilogue themselves; see kernels/fragment_epilogue.cuh.
bool suits_fragment_epilogue(const Gpu& gpu, const Linear& op, const Epilogue& epilogue) {
  const auto is_absent_or_f32 = [](const Tensor& tensor) {
    return !tensor || (tensor.type == DType::f32 && is_aligned(tensor));
  };
  if (epilogue.cols % fragment_pair_cols != 0 || !is_absent_or_f32(op.bias) || !is_aligned(op.out)) return false;
  if (!is_fragment_activation(epilogue.activation)) return false;
  // The Hopper kernel loads the residual by TMA, which cannot repeat rows.
  if (gpu.set == KernelSet::hopper && epilogue.residual_rows != epilogue.rows) return false;
  if (op.to_cache.cache) return epilogue.cache.type == Element::f16 && epilogue.out.type == Element::f16;
  return op.out.type == DType::f16 ? !op.residual : is_absent_or_f32(op.out) && is_absent_or_f32(op.residual);
}

// The GEMM stores its raw accumulators in a workspace, and a second kernel applies the general epilogue to them.
void add_gemm_then_epilogue(Plan& plan, const Linear& op, const Epilogue& epilogue) {
  constexpr int64_t threads = GemmArguments::f32_threads;
  constexpr int64_t cols_per_thread = 4;
  const int32_t padded_cols = narrow(round_up(epilogue.cols, fragment_pair_cols));
  const View accumulators = view_of(plan.workspace(WorkspaceKind::result, DType::f32, epilogue.rows, padded_cols));
  add_tensor_core_gemm(plan, op,
                       {.rows = epilogue.rows,
                        .cols = padded_cols,
                        .out_cols = padded_cols,
                        .residual_rows = epilogue.rows,
                        .out = accumulators});
  plan.launch({"gemm", "apply_epilogue"},
              {.grid = {epilogue.rows, ceil_div(epilogue.cols, cols_per_thread * threads)}, .block = {threads}},
              EpilogueArguments{accumulators, epilogue});
}

}  // namespace

WeightsView weights_view_of(const Tensor& matrix) {
  return {{pointer_to(matrix), matrix.stride, Element::f16}, narrow(matrix.rows), narrow(matrix.cols)};
}

Tensor add_dequantisation(Plan& plan, const GpuWeights& weights) {
  Tensor out = plan.workspace(WorkspaceKind::weights, DType::f16, weights.shape.rows, weights.padded_cols());
  plan.launch({"gemm", "dequantise_int8"},
              {.grid = {out.rows}, .block = threads_for_row(out.cols * size_of(DType::f16) / vector_bytes)},
              DequantiseArguments{weights.view, weights_view_of(out).values});
  return out;
}

Epilogue epilogue_of(const Linear& op) {
  Epilogue epilogue{.rows = narrow(op.x.rows),
                    .cols = narrow(op.result_cols()),
                    .out_cols = narrow(op.out.cols),
                    .residual_rows = narrow(op.residual ? op.residual.rows : op.x.rows),
                    .activation = kernel_activation(op.activation, /*approximate=*/!on_gpu(*op.weights).is_exact()),
                    .bias = view_of(op.bias),
                    .residual = view_of(op.residual),
                    .out = view_of(op.out),
                    .slot_mapping = table_of<KvSlot>(op.to_cache.slot_mapping)};
  if (op.to_cache.cache) epilogue.cache = on_gpu(*op.to_cache.cache).from_layer(op.to_cache.first_layer);
  if (!op.out) epilogue.out.type = epilogue.cache.type;
  return epilogue;
}

void add_gemm(Plan& plan, const Linear& op) {
  if (on_gpu(*op.weights).is_exact()) return add_f32_gemm(plan, op);
  const Epilogue epilogue = epilogue_of(op);
  if (suits_fragment_epilogue(plan.gpu, op, epilogue)) return add_tensor_core_gemm(plan, op, epilogue);
  add_gemm_then_epilogue(plan, op, epilogue);
}

}  // namespace pinna::cuda
