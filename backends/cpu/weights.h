// Weight matrices in the CPU's layout.
#pragma once

#include <map>
#include <mutex>

#include "backends/cpu/direct_conv_weights.h"
#include "backends/cpu/packed_gemm.h"
#include "backends/cpu/plan.h"

namespace pinna::cpu {

// A weight matrix, normally stored as a GEMM's packed B. A matrix that was loaded as int8 stays in its quantised form
// instead, unless the GEMM's format is 8 bits wide too, because packing would double or quadruple its memory.
class PackedWeights final : public Weights {
 public:
  // Adds the stages that pack `matrix` to `plan`. The weights are usable once that plan has run.
  PackedWeights(const HostMatrix& matrix, WeightUse use, SlabAllocator& slabs, Plan& plan);

  const PackedGemm gemm;

  // A matrix is available either through packed_b() or through quantised(), never both.
  bool is_packed() const { return packed_b_ != nullptr; }
  PackedLane* packed_b() const { return packed_b_; }
  const QuantisedMatrix& quantised() const { return quantised_; }

  // Adds a stage that packs a quantised matrix into scratch memory, where it lasts until the current op ends.
  SharedArray<PackedLane> pack_into_scratch(Plan& plan) const;

  // Converts one row of the matrix to f32. `out` must have room for gemm.padded_k() floats.
  void read_row(const RowKernels& kernels, int64_t row, float* out) const;

  // Returns the matrix in the layout of the direct convolution. That depends on how K divides into taps and channels,
  // which only an op can say, so the first op to ask makes it. Any thread may call this.
  const DirectConvWeights& for_direct_conv(const Plan& plan, const DirectConvKernels& kernels, int64_t channels) const;

 private:
  void keep_quantised(const HostMatrix& matrix, SlabAllocator& slabs);

  std::shared_ptr<std::byte> memory_;
  PackedLane* packed_b_ = nullptr;
  QuantisedMatrix quantised_{};
  mutable std::mutex direct_mutex_;
  mutable std::map<int64_t, DirectConvWeights> direct_;  // The key is the number of channels.
};

}  // namespace pinna::cpu
