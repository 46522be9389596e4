// Records a Linear with the GEMM or GEMV kernel that lowering (compute/lowering.h) chose for it.
#include <algorithm>

#include "backends/vulkan/gemm_tiling.h"
#include "backends/vulkan/kv_cache.h"
#include "backends/vulkan/ops.h"
#include "backends/vulkan/quantise.h"
#include "backends/vulkan/weights.h"
#include "compute/operands.h"
#include "core/error.h"

namespace pinna::vulkan {
namespace {

// Returns those of the columns from `first` to `end` that the tensor has, or no tensor if it has none of them.
Tensor columns_of(const Tensor& tensor, int64_t first, int64_t end) {
  return first < tensor.cols ? tensor.column_range(first, std::min(end, tensor.cols) - first) : Tensor{};
}

// Records one dispatch, for the output columns from `first` up to the end of their piece of the weights or of the KV
// cache, whichever comes sooner. Returns the column after its last.
int64_t record_columns(Recorder& recorder, const Linear& op, const GemmTiling& tiling,
                       const PackedWeights::Piece& piece, int64_t first) {
  int64_t end = piece.first_row + piece.values.rows;
  GemmKernel kernel{.constants = tiling.constants(),
                    .parameters = {.m = op.x.rows,
                                   .k = tiling.is_int8 ? int8_gemm_k(op.weights->shape.cols) : op.x.cols,
                                   .epsilon = op.norm.epsilon}};
  Tensor planes;
  if (end > op.out.cols) {
    const auto& cache = static_cast<const PlanarKvCache&>(*op.to_cache.cache);
    const int64_t width = cache.shape.width();
    const int64_t cache_column = std::max<int64_t>(first - op.out.cols, 0);
    planes = cache.planes_from(PlanarKvCache::planes_per_layer * op.to_cache.first_layer + cache_column / width);
    end = std::min(end, op.out.cols + (cache_column / width + planes.rows) * width);
    kernel.parameters.first_cache_column = cache_column % width;
    kernel.parameters.cache_heads = cache.shape.heads;
    kernel.parameters.cache_positions = cache.shape.positions;
  }
  const RowRange weight_rows{first - piece.first_row, end - first};
  kernel.bindings = {.x = op.x,
                     .norm_weight = op.norm.weight,
                     .norm_bias = op.norm.bias,
                     .weights = weight_rows.of(piece.values),
                     .scales = tiling.is_int8 ? piece.scales.column_range(weight_rows.first, weight_rows.count)
                                              : weight_rows.of(piece.scales),
                     .bias = columns_of(op.bias, first, end),
                     .residual = columns_of(op.residual, first, end),
                     .result = columns_of(op.out, first, end),
                     .cache = planes,
                     .slot_mapping = op.to_cache.slot_mapping};
  kernel.parameters.n = end - first;
  kernel.parameters.result_columns = kernel.bindings.result.cols;
  kernel.constants.activation = static_cast<int>(op.activation);
  recorder.dispatch(tiling.shader(), kernel, {tiling.tile_count(op.x.rows, end - first), tiling.threads});
  return end;
}

// Weights whose K is split fit one binding.
void record_split_k(Recorder& recorder, const Linear& op, const GemmTiling& tiling) {
  const PackedWeights::Piece& piece = static_cast<const PackedWeights&>(*op.weights).pieces.front();
  GemmKernel kernel{
      .bindings = {.x = op.x, .weights = piece.values, .scales = piece.scales, .result = op.out},
      .constants = tiling.constants(),
      .parameters = {.m = op.x.rows, .k = op.x.cols / op.k_splits, .n = op.out.cols, .result_columns = op.out.cols}};
  kernel.constants.k_splits = op.k_splits;
  recorder.dispatch(tiling.shader(), kernel, {tiling.tile_count(op.x.rows, op.out.cols), tiling.threads});
}

GemmTiling tiling_for(const Target& target, const Linear& op) {
  if (op.matmul == Matmul::gemm) return choose_gemm_tiling(target, op.weights->shape, op.x.rows, op.k_splits);
  const std::optional<GemmTiling> tiling = choose_gemv_tiling(target, op.weights->shape, op.x.rows);
  if (!tiling) fail(ErrorCode::internal, "lowering chose a GEMV that the Vulkan device cannot run");
  return *tiling;
}

}  // namespace

void record(Recorder& recorder, const Linear& op) {
  const bool is_int8 = recorder.target.uses_int8_gemm(op.weights->shape);
  const Tensor workspace = is_int8 ? quantised_input_shape(op.x, op.weights->shape) : Tensor{};
  for (const RowRange range : recorder.split_rows({op.x, workspace, op.residual, op.out, op.to_cache.slot_mapping})) {
    auto part = std::get<Linear>(row_range(op, range.first, range.count));
    const GemmTiling tiling = tiling_for(recorder.target, part);
    if (op.k_splits > 1) {
      record_split_k(recorder, part, tiling);
      continue;
    }
    if (is_int8) {
      part.x = record_input_quantisation(recorder, part);
      part.norm = {};
    }
    for (const PackedWeights::Piece& piece : static_cast<const PackedWeights&>(*op.weights).pieces) {
      for (int64_t column = piece.first_row; column < piece.first_row + piece.values.rows;) {
        column = record_columns(recorder, part, tiling, piece, column);
      }
    }
  }
}

void record(Recorder& /*recorder*/, const Conv& /*op*/) {
  fail(ErrorCode::internal, "a Conv was not lowered for Vulkan");
}

}  // namespace pinna::vulkan
