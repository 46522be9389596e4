// The network of wav2vec2 and HuBERT, written once as ops for every back end.
#pragma once

#include "models/wav2vec2/weights.h"

namespace pinna::wav2vec2 {

// One clip, padded to a program's length. Only the group norm, the positional convolution and attention could carry the
// padding into a real frame, so they are given the true lengths.
struct NetworkInput {
  Tensor samples;            // f32 [samples, 1]
  Tensor first_conv_frames;  // i32 [1, 1]
  Tensor frames;             // i32 [1, 1]
};

class Network {
 public:
  Network(Program& program, const Config& config, const ModelWeights& weights, const Device& device,
          NetworkInput input);

  // Writes f32 [frames, width], as EncodeOptions::layer defines it.
  void write_hidden_state(size_t layers, const Tensor& out);
  // Writes the CTC head's f32 [frames, labels].
  void write_logits(const Tensor& out);

 private:
  Tensor extract_features();
  Tensor embed(const Tensor& features);
  Tensor encode(size_t layers);
  void add_attention(const Tensor& residual, const Block& block);
  void add_mlp(const Tensor& residual, const Block& block, Activation activation);
  Tensor start_block(const Tensor& residual, const Block& block, Activation activation);
  void finish_block(const Tensor& x, const Block& block, const Tensor& residual);

  Program& program_;
  const Config& config_;
  const ModelWeights& weights_;
  const DType activation_type_;
  const NetworkInput input_;
};

}  // namespace pinna::wav2vec2
