// Records CAM++: a front end of two-dimensional convolutions, densely connected TDNN layers whose results are masked by
// their context, and statistics pooling.
#pragma once

#include "models/campplus/weights.h"

namespace pinna::campplus {

inline constexpr int64_t subsampling = 2;
// A mask's context is the mean of the whole clip plus the mean of a segment of this many subsampled frames.
inline constexpr int64_t segment_frames = 100;

// Clips of one padded length. If that is more than a segment, it must be a whole number of them.
struct Clips {
  Tensor features;  // f32 [count * frames, mels], with each clip's mean removed
  int64_t count = 1;
  // These are i32 columns of the real frames: in each clip, in each clip after subsampling, and in each segment.
  Tensor lengths;
  Tensor subsampled_lengths;
  Tensor segment_lengths;
};

class Network {
 public:
  // `activations` is the type in which one matrix multiplication hands its result to the next.
  Network(const NetworkWeights& weights, DType activations, Program& program)
      : weights_(weights), activations_(activations), program_(program) {}

  // Returns [count * frames / subsampling, pooled_channels].
  Tensor encode(const Clips& clips);

  // Cuts `frames` into as many equal sequences as `embeddings` has rows, and pools each. `lengths` is optional.
  void pool(const Tensor& frames, const Tensor& lengths, const Tensor& embeddings);

 private:
  Tensor convolve(const Tensor& x, const Layer& layer, const ConvShape& shape, Activation activation);
  Tensor project(const Tensor& x, const Layer& layer, Activation activation);
  Tensor rectify(const Tensor& x, const Affine& norm);
  Tensor front_end(const Clips& clips);
  Tensor mean(const Tensor& x, int64_t sequences, const Tensor& lengths);
  void dense_layer(const Tensor& x, const DenseLayer& layer, int64_t dilation, const Clips& clips, const Tensor& out);

  const NetworkWeights& weights_;
  DType activations_;
  Program& program_;
};

}  // namespace pinna::campplus
