#include <algorithm>

#include "backends/vulkan/linear_tiling.h"
#include "backends/vulkan/ops.h"
#include "backends/vulkan/storage.h"
#include "core/integers.h"
#include "vulkan_generated/kernels.h"

namespace pinna::vulkan {
namespace {

const Shader<LinearKernel>& shader_of(LinearVariant variant) {
#if PINNA_VULKAN_MATRICES
  if (variant == LinearVariant::matrices) return linear_coopmat_shader;
#endif
  return variant == LinearVariant::few_rows ? linear_few_rows_shader : linear_shader;
}

DType operand_type(const LinearTiling& tiling) {
  return tiling.variant == LinearVariant::matrices ? DType::f16 : DType::f32;
}

// Writes `rows` output frames' taps as rows that are whole tiles deep. `conv.x` holds just the frames that they read,
// less its padding.
Tensor unfold(Recorder& recorder, const Conv1d& conv, int64_t rows, DType type) {
  const Tensor result =
      recorder.workspace(Workspace::second, type, rows, round_up(conv.kernel * conv.x.cols, depth_multiple));
  recorder.dispatch(conv1d_shader,
                    {.bindings = {.x = conv.x, .result = result},
                     .parameters = {.rows = rows,
                                    .columns = result.cols,
                                    .frames = conv.x.rows,
                                    .channels = conv.x.cols,
                                    .taps = conv.kernel,
                                    .stride = conv.stride,
                                    .padding = conv.padding}},
                    recorder.grid_for(rows * result.cols / 4));
  return result;
}

// A tiled product reads x many times, so x is first normalised, converted and padded, as far as it needs to be.
void prepare_input(Recorder& recorder, Linear& op, const LinearTiling& tiling) {
  const DType type = operand_type(tiling);
  if (op.norm) {
    const Tensor normalised = recorder.workspace(Workspace::first, type, op.x.rows, op.x.cols);
    record(recorder, LayerNorm{.x = op.x, .norm = std::exchange(op.norm, {}), .out = normalised});
    op.x = normalised;
  }
  const bool readable = tiling.variant == LinearVariant::plain || (op.x.type == type && is_aligned(op.x, 8));
  if (!readable || op.x.cols % depth_multiple != 0) op.x = unfold(recorder, {.x = op.x}, op.x.rows, type);
}

Tensor columns_of(const Tensor& tensor, int64_t first, int64_t end) {
  return first < tensor.cols ? tensor.column_range(first, std::min(end, tensor.cols) - first) : Tensor{};
}

// Records the columns from `first` for as long as they share a piece of the weights and of the cache, and returns
// where they end.
int64_t record_columns(Recorder& recorder, const Linear& op, const LinearTiling& tiling,
                       const PackedWeights::Piece& piece, int64_t first) {
  int64_t end = piece.first_row + piece.values.rows;
  LinearKernel kernel{.parameters = {.rows = op.x.rows, .inputs = op.x.cols, .epsilon = op.norm.epsilon}};
  Tensor planes;
  if (end > op.out.cols) {
    const auto& cache = static_cast<const PlanarCache&>(*op.to_cache.cache);
    const int64_t width = cache.shape.width();
    const int64_t cached = std::max<int64_t>(first - op.out.cols, 0);
    planes = cache.planes_from(2 * op.to_cache.first_layer + cached / width);
    end = std::min(end, op.out.cols + (cached / width + planes.rows) * width);
    kernel.parameters.first_cache_column = cached % width;
    kernel.parameters.cache_heads = cache.shape.heads;
    kernel.parameters.cache_positions = cache.shape.positions;
  }
  const RowRun weight_rows{first - piece.first_row, end - first};
  kernel.bindings = {.x = op.x,
                     .norm_weight = op.norm.weight,
                     .norm_bias = op.norm.bias,
                     .weights = weight_rows.of(piece.values),
                     .scales = weight_rows.of(piece.scales),
                     .bias = columns_of(op.bias, first, end),
                     .residual = columns_of(op.residual, first, end),
                     .result = columns_of(op.out, first, end),
                     .cache = planes,
                     .slot_mapping = op.to_cache.slot_mapping};
  kernel.parameters.columns = end - first;
  kernel.parameters.result_columns = kernel.bindings.result.cols;
  const MatrixShape matrix = tiling.variant == LinearVariant::matrices ? *recorder.limits.matrices : MatrixShape{};
  kernel.constants = {.activation = static_cast<int>(op.activation),
                      .tile_rows = tiling.rows,
                      .tile_columns = tiling.columns,
                      .tile_depth = tiling.depth,
                      .part_rows = tiling.part_rows,
                      .part_columns = tiling.part_columns,
                      .matrix_rows = matrix.rows,
                      .matrix_columns = matrix.columns,
                      .matrix_depth = matrix.depth};
  recorder.dispatch(shader_of(tiling.variant), kernel,
                    {ceil_div(op.x.rows, tiling.rows) * ceil_div(end - first, tiling.columns), tiling.threads});
  return end;
}

void record_product(Recorder& recorder, const Linear& op, const LinearTiling& tiling) {
  for (const PackedWeights::Piece& piece : static_cast<const PackedWeights&>(*op.weights).pieces) {
    for (int64_t column = piece.first_row; column < piece.first_row + piece.values.rows;) {
      column = record_columns(recorder, op, tiling, piece, column);
    }
  }
}

// The most that preparing so many rows of input can take.
Tensor widest_input(const Weights& weights, int64_t rows) {
  return dense_shape(DType::f32, rows, round_up(weights.shape.cols, depth_multiple));
}

// The convolution of one sequence, for a run of its output frames.
void record_frames(Recorder& recorder, Conv1d op, RowRun run) {
  const int64_t first_frame = run.first * op.stride - op.padding;
  const int64_t start = std::clamp<int64_t>(first_frame, 0, op.x.rows);
  const int64_t end = std::clamp(first_frame + (run.count - 1) * op.stride + op.kernel, start, op.x.rows);
  op.x = op.x.row_range(start, end - start);
  op.padding = std::max<int64_t>(-first_frame, 0);
  const LinearTiling tiling = choose_tiling(recorder, op.weights->shape, run.count);
  record_product(recorder,
                 {.x = unfold(recorder, op, run.count, operand_type(tiling)),
                  .weights = op.weights,
                  .bias = op.bias,
                  .activation = op.activation,
                  .residual = run.of(op.residual),
                  .out = run.of(op.out)},
                 tiling);
}

}  // namespace

void record(Recorder& recorder, const Linear& op) {
  for (const RowRun run : recorder.split_rows(
           {op.x, op.residual, op.out, op.to_cache.slot_mapping, widest_input(*op.weights, op.x.rows)})) {
    Linear part = op;
    for (Tensor* tensor : {&part.x, &part.residual, &part.out, &part.to_cache.slot_mapping}) *tensor = run.of(*tensor);
    const LinearTiling tiling = choose_tiling(recorder, op.weights->shape, run.count);
    if (tiling.variant != LinearVariant::few_rows) prepare_input(recorder, part, tiling);
    record_product(recorder, part, tiling);
  }
}

void record(Recorder& recorder, const Conv1d& op) {
  const int64_t frames = op.x.rows / op.batches;
  const int64_t rows = op.out.rows / op.batches;
  const Tensor frames_read = dense_shape(op.x.type, rows, std::max(op.stride, op.kernel) * op.x.cols);
  for (int64_t batch = 0; batch < op.batches; ++batch) {
    Conv1d sequence = op;
    sequence.x = op.x.row_range(batch * frames, frames);
    sequence.out = op.out.row_range(batch * rows, rows);
    for (const RowRun run :
         recorder.split_rows({sequence.out, op.residual, frames_read, widest_input(*op.weights, rows)})) {
      record_frames(recorder, sequence, run);
    }
  }
}

}  // namespace pinna::vulkan
