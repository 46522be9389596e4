// The layout of weights in device memory.
#pragma once

#include "backends/vulkan/target.h"
#include "compute/device.h"

namespace pinna::vulkan {

// The GEMM kernels do no bounds checks along K, so both operands are padded with zeros to a multiple of this.
inline constexpr int64_t gemm_k_multiple = 64;

// Weights are row-major [N, K], in f16, f32 or int8. A matrix that exceeds one binding is cut into pieces of whole
// rows.
class PackedWeights : public Weights {
 public:
  struct Piece {
    int64_t first_row = 0;
    // An int8 matrix is stored as i32, with four weights in each element.
    Tensor values;
    // Only an int8 matrix has scales. For the int8 GEMM they are one row, with an f32 for each row of the values.
    // Otherwise there is a word for each quantisation block, with an f16 scale and an f16 minimum.
    Tensor scales;
  };

  // Weights for the int8 GEMM are left in f16, for record_weight_quantisation.
  PackedWeights(Device& device, const Target& target, const HostMatrix& matrix, Precision precision, WeightUse use);

  std::vector<Piece> pieces;
};

}  // namespace pinna::vulkan
