// A convolution's weights in the layout that DirectConvPanel describes.
#pragma once

#include <span>
#include <vector>

#include "backends/cpu/direct_conv_kernels.h"
#include "backends/cpu/memory.h"

namespace pinna::cpu {

class DirectConvWeights {
 public:
  // All weights start as zeros.
  DirectConvWeights(const DirectConvKernels& kernels, int64_t outputs, int64_t taps, int64_t channels);

  // Quantises and stores the weights of one output, which are [taps, channels].
  void set_output(int64_t output, std::span<const float> values);

  PackedLane* packed() const { return reinterpret_cast<PackedLane*>(memory_->data()); }
  const float* scales() const { return scales_.data(); }

 private:
  const DirectConvKernels* kernels_;
  int64_t channels_;
  int64_t padded_channels_;
  int64_t k_rows_;  // Each micro-panel has this many k-rows.
  std::vector<float> scales_;
  std::unique_ptr<Memory> memory_;
};

}  // namespace pinna::cpu
