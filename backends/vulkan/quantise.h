// Rotates and quantises the operands of the int8 GEMM, as compute/matmul_support.h describes.
#pragma once

#include "backends/vulkan/recorder.h"
#include "backends/vulkan/weights.h"

namespace pinna::vulkan {

// Returns the workspace that x goes to, without its buffer. Each row is followed by its scale, and then by padding that
// keeps the rows on cache lines.
Tensor quantised_input_shape(const Tensor& x, const WeightsShape& weights);

// Returns a workspace with the op's x, after its norm.
Tensor record_input_quantisation(Recorder& recorder, const Linear& op);

// Returns a piece of f16 weights as the int8 GEMM reads it, once the recorded work has run.
PackedWeights::Piece record_weight_quantisation(Recorder& recorder, Device& device, const PackedWeights::Piece& halves);

// Returns K, padded as the int8 GEMM needs it.
int64_t int8_gemm_k(int64_t k);

}  // namespace pinna::vulkan
