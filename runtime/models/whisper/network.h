// Whisper's encoder and decoder, written once as ops for every back end.
#pragma once

#include "models/whisper/weights.h"

namespace pinna::whisper {

// The decoder's self-attention keys and values, with a slot for each hypothesis.
KvCacheShape text_cache_shape(const Dimensions& dimensions, Precision precision, int64_t slots);
// Its cross-attention keys and values, with a slot for each window.
KvCacheShape audio_cache_shape(const Dimensions& dimensions, Precision precision, int64_t slots);

struct Caches {
  std::shared_ptr<KvCache> text;
  std::shared_ptr<KvCache> audio;
};

// The rows that go through the decoder together: the next token of some hypotheses, or the tokens of one prompt.
struct DecoderRows {
  Tensor tokens;
  Tensor self_slots;
  Tensor cross_slots;
  int64_t text_group = 1;   // so many neighbours share a text slot
  int64_t audio_group = 1;  // and so many an audio slot
  Tensor beam_indirection;  // optional

  std::span<const AlignmentHead> scored_heads;
  Tensor scores;  // [scored_heads * rows, keys]
};

// Appends parts of the model to a program.
class Network {
 public:
  Network(Program& program, const ModelWeights& weights, const Device& device)
      : program_(program), weights_(weights), activations_(device.activation_type(weights.precision)) {}

  // From [windows * 2 * positions, mels] to [windows * positions, width], before the last norm.
  Tensor encode(const Tensor& mel, int64_t windows);
  // What `encode` gave becomes the encoder's output frames, or the decoder's cross keys and values.
  void write_frames(const Tensor& encoded, const Tensor& frames);
  void write_audio_cache(const Tensor& encoded, const std::shared_ptr<KvCache>& cache, const Tensor& slot_mapping);

  // To [rows, width], before the last norm.
  Tensor decode(const DecoderRows& rows, const Caches& caches);
  // From some of the rows that `decode` gave to f32 [rows, vocabulary].
  Tensor logits(const Tensor& decoded);

 private:
  Tensor activations(int64_t rows, int64_t cols) { return program_.scratch(activations_, rows, cols); }
  Tensor project(const Tensor& x, const Projection& projection, Activation activation = Activation::none);
  void add_projection(const Tensor& x, const Projection& projection, const Tensor& residual);
  void add_mlp(const Tensor& residual, const Block& block);
  void add_self_attention(const Tensor& residual, int layer, const DecoderRows& rows, const Caches& caches);
  void add_cross_attention(const Tensor& residual, int layer, const DecoderRows& rows, const Caches& caches);

  Program& program_;
  const ModelWeights& weights_;
  DType activations_;
};

}  // namespace pinna::whisper
