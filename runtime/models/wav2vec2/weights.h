// A model's weights on a device.
#pragma once

#include "models/wav2vec2/checkpoint.h"

namespace pinna::wav2vec2 {

struct Projection {
  std::shared_ptr<Weights> weights;
  Tensor bias;  // Optional.
  Norm norm;    // Optional. It is applied to the input.
};

struct ConvWeights {
  Projection projection;
  Norm norm;  // Optional. It follows the convolution.
};

// Two projections with an activation or attention between them, whose result is added to the residual stream.
//
// In both layouts the first projection reads the stream through a norm. A post-norm model also keeps the normalised
// values as its stream. So there, a block has the norm that transformers counts as the end of the block before.
struct Block {
  Norm norm;
  Projection in;  // This has `norm`, or in `fast` the part of it that has not been folded into the weights.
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
  Projection projection;
  std::vector<std::shared_ptr<Weights>> position_groups;
  Tensor position_bias;
  std::vector<Layer> layers;
  Norm final_norm;
  Projection head;  // Optional.
};

ModelWeights load_weights(const Checkpoint& checkpoint, Precision precision, DeviceQueue& queue,
                          const JobContext& job_context, const std::function<void(float)>& report_progress);

}  // namespace pinna::wav2vec2
