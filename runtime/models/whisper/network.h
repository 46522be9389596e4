// Whisper's encoder and decoder, written once as ops for every back end.
#pragma once

#include "decoding/step_runner.h"
#include "models/whisper/kv_caches.h"

namespace pinna::whisper {

// Asks the decoder for the cross-attention scores of some heads.
struct ScoreOutput {
  std::span<const AlignmentHead> heads;
  Tensor scores;  // This is f32 [heads * rows, keys].
};

// Appends parts of the model to a program.
class Network {
 public:
  Network(Program& program, const ModelWeights& weights, const Device& device)
      : program_(program), weights_(weights), activations_(device.activation_type(weights.precision)) {}

  // Runs the encoder without its last norm, from [windows * 2 * positions, mels] to [windows * positions, width].
  Tensor encode(const Tensor& mel, int64_t windows) { return encode(mel, windows, weights_.encoder); }
  // Applies the last norm to the result of `encode`, which gives the encoder's output frames.
  void write_frames(const Tensor& encoded, const Tensor& frames);
  // Runs so many of the encoder's layers on one window. Only the last of all is followed by a norm.
  void write_hidden_state(const Tensor& mel, size_t layers, const Tensor& frames);
  // Projects the result of `encode` to the cross keys and values of every decoder layer.
  void write_cross_cache(const Tensor& encoded, const KvCaches& caches, const Tensor& slot_mapping);

  // Runs the decoder without its last norm, which gives [rows, width].
  Tensor decode(const DecoderRows& rows, const KvCaches& caches, const ScoreOutput& scored = {});
  // Turns some of the rows that `decode` gave into f32 [rows, vocabulary].
  Tensor logits(const Tensor& decoded);

 private:
  Tensor encode(const Tensor& mel, int64_t windows, std::span<const Layer> layers);
  Tensor activations(int64_t rows, int64_t cols) { return program_.scratch(activations_, rows, cols); }
  Tensor project(const Tensor& x, const Projection& projection, Activation activation = Activation::none);
  void add_projection(const Tensor& x, const Projection& projection, const Tensor& residual);
  void add_mlp(const Tensor& residual, const Layer& layer);
  void add_self_attention(const Tensor& residual, int layer, const DecoderRows& rows, const KvCaches& caches);
  void add_cross_attention(const Tensor& residual, int layer, const DecoderRows& rows, const KvCaches& caches,
                           const ScoreOutput& scored);

  Program& program_;
  const ModelWeights& weights_;
  DType activations_;
};

}  // namespace pinna::whisper
