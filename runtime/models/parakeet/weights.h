// A model's weights on a device. Whatever can be folded into a matrix or a bias has been.
#pragma once

#include "decoding/transducer.h"
#include "models/parakeet/checkpoint.h"

namespace pinna::parakeet {

// The longest chunk of a file has this many encoder frames, which is 32 s.
inline constexpr int64_t window_frames = 400;
// Causal subsampling makes one more frame of a full window.
inline constexpr int64_t max_window_frames = window_frames + 1;

// A layer is an op without its inputs and its output.
struct FeedForward {
  Linear expand;
  Linear contract;  // This has been halved, as the Conformer adds half of the module's result.
};

struct ConformerLayer {
  FeedForward first;
  Linear qkv;  // The queries' bias includes Transformer-XL's u.
  Linear relative;
  Tensor positions;      // This is `relative` of the sinusoids for `max_window_frames` keys.
  Tensor position_bias;  // This is v - u.
  Linear attention_out;
  Linear gated;             // The gate half comes first.
  DepthwiseConv depthwise;  // This includes the batch norm, if the model has one.
  Norm conv_norm;           // Only a cache-aware model has this.
  Linear conv_out;
  FeedForward second;
  Norm out_norm;
};

struct SubsamplingStage {
  DepthwiseConv depthwise;
  Linear pointwise;
};

struct ModelWeights {
  Config config;
  Precision precision = Precision::balanced;
  Linear first_conv;
  std::vector<SubsamplingStage> stages;  // These follow the first convolution.
  Linear subsampled;                     // This takes a frame's bands in turn, each with all its channels.
  std::vector<ConformerLayer> layers;

  Linear prompt_expand;  // This has the columns for the encoder's frame.
  Tensor prompt_biases;  // Each row is the column for one prompt, plus the bias.
  Linear prompt_contract;
  Linear head;  // This is the CTC head, or the projection to the joint network.
  TransducerWeights transducer;
};

// Returns the least precise arithmetic that suits the tensor of this name.
Precision narrowest_precision(std::string_view name);

// Returns the sinusoids of the relative positions from keys - 1 down to 1 - keys, as f32 on the device.
Tensor upload_sinusoids(DeviceQueue& queue, int64_t keys, int64_t width, const JobContext& job_context);

ModelWeights load_weights(const Checkpoint& checkpoint, Precision precision, DeviceQueue& queue,
                          const JobContext& job_context, const std::function<void(float)>& report_progress = {});

}  // namespace pinna::parakeet
