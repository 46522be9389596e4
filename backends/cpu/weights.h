// Matrices as the CPU keeps them.
#pragma once

#include "backends/cpu/plan.h"
#include "backends/cpu/product.h"

namespace pinna::cpu {

// The right operand of a product, in panels. A matrix that came as int8 stays as it came, unless the product's own
// format is as narrow.
class PackedWeights final : public Weights {
 public:
  // Adds to `plan` the stages that fill it from `matrix`.
  PackedWeights(const HostMatrix& matrix, WeightUse use, Slabs& slabs, Plan& plan);

  const Product product;

  // Null for a matrix that stayed as it came.
  Word* panels() const { return panels_; }
  const QuantisedRows& quantised() const { return quantised_; }

  // For a matrix that stayed as it came: adds a stage that encodes it in panels, for the length of an op.
  Shared<Word> encode_for_now(Plan& plan) const;

  // Writes `product.depth()` floats.
  void read_row(const RowKernels& kernels, int64_t row, float* out) const;

 private:
  void keep_quantised(const HostMatrix& matrix, Slabs& slabs);

  std::shared_ptr<std::byte> memory_;
  Word* panels_ = nullptr;
  QuantisedRows quantised_{};
};

}  // namespace pinna::cpu
