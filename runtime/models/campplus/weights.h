// The layers of CAM++, the speaker encoder of the 3D-Speaker project, with its batch norms folded into its weights.
#pragma once

#include <array>

#include "formats/stored_tensor.h"
#include "scheduling/device_queue.h"

namespace pinna::campplus {

inline constexpr int64_t mels = 80;
inline constexpr int64_t front_channels = 32;
inline constexpr int64_t front_bands = mels / 8;  // The front end halves the frequency axis three times.
inline constexpr int64_t tdnn_kernel = 5;
inline constexpr int64_t bottleneck = 128;
inline constexpr int64_t growth = 32;  // Each layer of a dense block adds this many channels.
inline constexpr std::array<int64_t, 3> block_layers{12, 24, 16};
inline constexpr std::array<int64_t, 3> block_dilations{1, 2, 2};
inline constexpr int64_t pooled_channels = 512;

// A convolution or a linear layer. The bias is optional.
struct Layer {
  std::shared_ptr<Weights> weights;
  Tensor bias;
};

// A batch norm that comes before a ReLU and the next layer, and so cannot be folded.
struct Affine {
  Tensor scale;
  Tensor shift;
};

struct ResidualBlock {
  Layer first;
  Layer second;
  Layer shortcut;  // Only a block that halves the frequency axis has one.
};

struct DenseLayer {
  Affine norm;
  Layer narrow;
  Layer local;
  // These two compute the context-aware mask, which gates the result of `local`.
  Layer mask_hidden;
  Layer mask;
};

struct DenseBlock {
  std::vector<DenseLayer> layers;
  Affine transit_norm;
  Layer transit;
};

struct NetworkWeights {
  Layer front_in;
  std::vector<ResidualBlock> front_blocks;
  Layer front_out;
  Layer tdnn;
  std::vector<DenseBlock> blocks;
  Layer embedding;
};

// A checkpoint that has every weight of the network, in the right shape.
class Checkpoint {
 public:
  // Returns whether the tensors are meant to be CAM++'s.
  static bool recognises(const TensorIndex& tensors);

  // Fails as `model_format`, with `source` as the name, if a weight is missing or has another shape.
  Checkpoint(TensorIndex tensors, std::string source);

  const TensorIndex& tensors() const { return tensors_; }
  int64_t width() const { return width_; }

  NetworkWeights load(Precision precision, DeviceQueue& queue, const JobContext& job_context) const;

 private:
  TensorIndex tensors_;
  std::string source_;
  int64_t width_ = 0;
};

}  // namespace pinna::campplus
