#include "backends/vulkan/quantise.h"

#include "core/integers.h"
#include "vulkan_generated/kernels.h"

namespace pinna::vulkan {
namespace {

constexpr int64_t values_per_word = 4;
constexpr int64_t cache_line_words = 32;

void record_quantisation(Recorder& recorder, const Tensor& x, const Norm& norm, const Tensor& values,
                         const Tensor& scales) {
  const int64_t padded_k = values.cols * values_per_word;
  recorder.dispatch(
      quantise_shader,
      {.bindings = {.x = x, .norm_weight = norm.weight, .norm_bias = norm.bias, .result = values, .scales = scales},
       .parameters = {.columns = x.cols, .padded_columns = padded_k, .epsilon = norm.epsilon}},
      {x.rows, round_up(padded_k / quantiser_thread_values, recorder.target.limits.subgroup)});
}

}  // namespace

int64_t int8_gemm_k(int64_t k) { return round_up(k, rotation_block); }

Tensor quantised_input_shape(const Tensor& x, const WeightsShape& weights) {
  return dense_shape(DType::i32, x.rows, int8_gemm_k(weights.cols) / values_per_word + cache_line_words);
}

Tensor record_input_quantisation(Recorder& recorder, const Linear& op) {
  Tensor out = recorder.workspace(DType::i32, op.x.rows, quantised_input_shape(op.x, op.weights->shape).cols);
  const int64_t words = out.cols - cache_line_words;
  record_quantisation(recorder, op.x, op.norm, out.column_range(0, words), out.column_range(words, 1));
  return out;
}

PackedWeights::Piece record_weight_quantisation(Recorder& recorder, Device& device,
                                                const PackedWeights::Piece& halves) {
  const int64_t rows = halves.values.rows;
  PackedWeights::Piece piece{halves.first_row,
                             device.tensor(DType::i32, rows, int8_gemm_k(halves.values.cols) / values_per_word),
                             device.tensor(DType::f32, 1, rows)};
  Tensor scale_column = dense_shape(DType::f32, rows, 1);
  scale_column.buffer = piece.scales.buffer;
  record_quantisation(recorder, halves.values, {}, piece.values, scale_column);
  return piece;
}

}  // namespace pinna::vulkan
