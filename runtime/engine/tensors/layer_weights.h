// Turns a layer's weights, as PyTorch has them, into what the ops take.
#pragma once

#include "scheduling/device_queue.h"

namespace pinna {

struct WeightsLayout {
  Precision precision = Precision::balanced;
  int64_t groups = 1;
  bool frequency_first = false;  // Whether a kernel of two dimensions is [frequency, time].
};

struct WeightsRequest {
  HostMatrix matrix;           // There is a row for each output.
  std::vector<int64_t> shape;  // [outputs, inputs / groups], and then the kernel's lengths
  WeightsLayout layout;
};

struct LayerWeights {
  Precision precision = Precision::balanced;
  int64_t kernel = 1;
  int64_t frequency_kernel = 1;
  // A depthwise convolution has the tensor, and every other layer has a matrix for each group.
  Tensor depthwise;
  std::vector<std::shared_ptr<Weights>> groups;
};

// Fails as `invalid_argument` unless a linear layer or a convolution can have weights of this many dimensions.
void check_weights_rank(size_t rank);

// Fails as `invalid_argument` if the shape does not suit the layout.
LayerWeights pack_layer(WeightsRequest request, DeviceQueue& queue, const JobContext& job_context);

}  // namespace pinna
