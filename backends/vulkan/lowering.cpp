// Lowers the ops that have no kernel of their own. Linear becomes a GEMV, or an optional norm and cast followed by a
// GEMM. Conv1d becomes im2col followed by a GEMV or a GEMM.
#include <algorithm>

#include "backends/vulkan/gemm.h"
#include "backends/vulkan/ops.h"
#include "backends/vulkan/weights.h"
#include "core/integers.h"

namespace pinna::vulkan {
namespace {

GemmTiling choose_gemv_or_gemm(const Target& target, const WeightsShape& weights, int64_t rows) {
  if (prefers_gemv(target, weights, rows)) {
    if (const auto tiling = choose_gemv_tiling(target, weights, rows)) return *tiling;
  }
  return choose_gemm_tiling(target, weights, rows);
}

// Normalises, converts and pads x into a workspace, as far as the GEMM kernel needs. These steps are not fused, because
// a GEMM reads each row of x again for every tile of columns and would repeat them each time.
void prepare_gemm_input(Recorder& recorder, Linear& op, const GemmTiling& tiling) {
  const DType type = gemm_operand_type(tiling);
  if (op.norm) {
    const Tensor normalised = recorder.workspace(WorkspaceId::first, type, op.x.rows, op.x.cols);
    record(recorder, LayerNorm{.x = op.x, .norm = std::exchange(op.norm, {}), .out = normalised});
    op.x = normalised;
  }
  // im2col with a single tap is a copy that converts and pads.
  if (!gemm_reads_directly(tiling, op.x)) op.x = record_im2col(recorder, {.x = op.x}, op.x.rows, type);
}

// Returns the shape of the largest workspace that preparing `rows` rows of input can need.
Tensor largest_prepared_input(const Weights& weights, int64_t rows) {
  return dense_shape(DType::f32, rows, round_up(weights.shape.cols, gemm_k_multiple));
}

// Records the convolution of one sequence, for a range of its output frames.
void record_frames(Recorder& recorder, Conv1d op, RowRange range) {
  const int64_t first_frame = range.first * op.stride - op.padding;
  const int64_t start = std::clamp<int64_t>(first_frame, 0, op.x.rows);
  const int64_t end = std::clamp(first_frame + (range.count - 1) * op.stride + op.kernel, start, op.x.rows);
  op.x = op.x.row_range(start, end - start);
  op.padding = std::max<int64_t>(-first_frame, 0);
  const GemmTiling tiling = choose_gemv_or_gemm(recorder.target, op.weights->shape, range.count);
  record_gemm(recorder,
              {.x = record_im2col(recorder, op, range.count, gemm_operand_type(tiling)),
               .weights = op.weights,
               .bias = op.bias,
               .activation = op.activation,
               .residual = range.of(op.residual),
               .out = range.of(op.out)},
              tiling);
}

}  // namespace

void record(Recorder& recorder, const Linear& op) {
  for (const RowRange range : recorder.split_rows(
           {op.x, op.residual, op.out, op.to_cache.slot_mapping, largest_prepared_input(*op.weights, op.x.rows)})) {
    Linear part = op;
    for (Tensor* tensor : {&part.x, &part.residual, &part.out, &part.to_cache.slot_mapping}) {
      *tensor = range.of(*tensor);
    }
    const GemmTiling tiling = choose_gemv_or_gemm(recorder.target, op.weights->shape, range.count);
    if (tiling.variant != GemmVariant::gemv) prepare_gemm_input(recorder, part, tiling);
    record_gemm(recorder, part, tiling);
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
    for (const RowRange range :
         recorder.split_rows({sequence.out, op.residual, frames_read, largest_prepared_input(*op.weights, rows)})) {
      record_frames(recorder, sequence, range);
    }
  }
}

}  // namespace pinna::vulkan
