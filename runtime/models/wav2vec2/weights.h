// A model's weights on a device.
#pragma once

#include "models/wav2vec2/checkpoint.h"

namespace pinna::wav2vec2 {

struct Projection {
  std::shared_ptr<Weights> weights;
  Tensor bias;  // Optional.
};

struct ConvWeights {
  Projection projection;
  Norm norm;  // Optional. It follows the convolution.
};

// Two projections with an activation or attention between them, whose result is added to the residual stream. The norm
// is applied to the block's input in a pre-norm model, and to that sum in a post-norm model.
struct Block {
  Norm norm;
  Projection in;
  Projection out;
};

struct Layer {
  Block attention;  // Its first projection gives the queries, the keys and the values.
  Block mlp;
  Block adapter;  // Optional.
};

struct ModelWeights {
  Precision precision = Precision::balanced;
  std::vector<ConvWeights> convs;
  Norm projection_norm;  // Optional.
  Projection projection;
  std::vector<std::shared_ptr<Weights>> position_groups;
  Tensor position_bias;
  Norm encoder_norm;  // It comes before the first layer in a post-norm model, and after the last in a pre-norm model.
  std::vector<Layer> layers;
  Projection head;  // Optional.
};

ModelWeights load_weights(const Checkpoint& checkpoint, Precision precision, DeviceQueue& queue,
                          const JobContext& job_context, const std::function<void(float)>& report_progress);

}  // namespace pinna::wav2vec2
