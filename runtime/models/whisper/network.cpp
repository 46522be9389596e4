#include "models/whisper/network.h"

#include "core/integers.h"

namespace pinna::whisper {
namespace {

constexpr float attention_scale = 0.125F;  // This is 1 / sqrt(head_size).
constexpr int64_t logit_row_alignment = 64;

Linear linear(const Tensor& x, const Projection& projection, const Tensor& out) {
  return {.x = x, .norm = projection.norm, .weights = projection.weights, .bias = projection.bias, .out = out};
}

Conv convolution(const Tensor& x, const Projection& projection, int64_t windows, const Tensor& out) {
  return {.x = x,
          .weights = projection.weights,
          .shape = {.time = {.kernel = conv_kernel,
                             .stride = x.rows / out.rows,
                             .padding_before = conv_kernel / 2,
                             .padding_after = conv_kernel / 2},
                    .batches = windows},
          .bias = projection.bias,
          .activation = Activation::gelu_erf,
          .out = out};
}

}  // namespace

Tensor Network::encode(const Tensor& mel, int64_t windows, std::span<const Layer> layers) {
  const int64_t width = weights_.dimensions.width;
  const Tensor features = activations(mel.rows, width);
  program_.add(convolution(mel, weights_.conv1, windows, features));

  Tensor residual = program_.scratch(DType::f32, mel.rows / 2, width);
  Conv downsample = convolution(features, weights_.conv2, windows, residual);
  downsample.residual = weights_.audio_positions.row_range(0, residual.rows / windows);
  program_.add(downsample);

  for (const Layer& layer : layers) {
    const Tensor qkv = project(residual, layer.self.in);
    const Tensor attended = activations(residual.rows, width);
    program_.add(Attention{.q = qkv.column_range(0, width),
                           .k = qkv.column_range(width, width),
                           .v = qkv.column_range(2 * width, width),
                           .heads = weights_.dimensions.heads,
                           .batches = windows,
                           .scale = attention_scale,
                           .out = attended});
    add_projection(attended, layer.self.out, residual);
    add_mlp(residual, layer);
  }
  return residual;
}

void Network::write_frames(const Tensor& encoded, const Tensor& frames) {
  program_.add(LayerNorm{.x = encoded, .norm = weights_.cross.norm, .out = frames});
}

void Network::write_hidden_state(const Tensor& mel, size_t layers, const Tensor& frames) {
  const Tensor encoded = encode(mel, 1, std::span(weights_.encoder).first(layers));
  if (layers == weights_.encoder.size()) return write_frames(encoded, frames);
  program_.add(Copy{.x = encoded, .out = frames});
}

void Network::write_cross_cache(const Tensor& encoded, const KvCaches& caches, const Tensor& slot_mapping) {
  Linear keys_and_values = linear(encoded, weights_.cross, {});
  keys_and_values.to_cache = {.cache = caches.cross, .slot_mapping = slot_mapping};
  program_.add(keys_and_values);
}

Tensor Network::decode(const DecoderRows& rows, const KvCaches& caches, const ScoreOutput& scored) {
  Tensor residual = program_.scratch(DType::f32, rows.tokens.rows, weights_.dimensions.width);
  program_.add(Embed{.tokens = rows.tokens,
                     .slot_mapping = rows.self_slots,
                     .table = weights_.vocabulary.weights,
                     .positions = weights_.text_positions,
                     .out = residual});
  for (int layer = 0; layer < weights_.dimensions.decoder_layers; ++layer) {
    add_self_attention(residual, layer, rows, caches);
    add_cross_attention(residual, layer, rows, caches, scored);
    add_mlp(residual, weights_.decoder[layer]);
  }
  return residual;
}

Tensor Network::logits(const Tensor& decoded) {
  const int64_t vocabulary = weights_.dimensions.vocabulary;
  Tensor out =
      program_.scratch(DType::f32, decoded.rows, round_up(vocabulary, logit_row_alignment)).column_range(0, vocabulary);
  program_.add(linear(decoded, weights_.vocabulary, out));
  return out;
}

Tensor Network::project(const Tensor& x, const Projection& projection, Activation activation) {
  Linear op = linear(x, projection, activations(x.rows, projection.weights->shape.rows));
  op.activation = activation;
  program_.add(op);
  return op.out;
}

void Network::add_projection(const Tensor& x, const Projection& projection, const Tensor& residual) {
  Linear op = linear(x, projection, residual);
  op.residual = residual;
  program_.add(op);
}

void Network::add_mlp(const Tensor& residual, const Layer& layer) {
  add_projection(project(residual, layer.expand, Activation::gelu_erf), layer.contract, residual);
}

void Network::add_self_attention(const Tensor& residual, int layer, const DecoderRows& rows, const KvCaches& caches) {
  const AttentionWeights& weights = weights_.decoder[layer].self;
  Linear qkv = linear(residual, weights.in, activations(residual.rows, residual.cols));
  qkv.to_cache = {.cache = caches.self, .first_layer = layer, .slot_mapping = rows.self_slots};
  program_.add(qkv);

  const Tensor attended = activations(residual.rows, residual.cols);
  program_.add(CachedAttention{.q = qkv.out,
                               .cache = caches.self,
                               .layer = layer,
                               .slot_mapping = rows.self_slots,
                               .group = rows.self_group,
                               .beam_indirection = rows.beam_indirection,
                               .scale = attention_scale,
                               .out = attended});
  add_projection(attended, weights.out, residual);
}

void Network::add_cross_attention(const Tensor& residual, int layer, const DecoderRows& rows, const KvCaches& caches,
                                  const ScoreOutput& scored) {
  const AttentionWeights& weights = weights_.decoder[layer].cross;
  const Tensor q = project(residual, weights.in);
  for (size_t index = 0; index < scored.heads.size(); ++index) {
    if (scored.heads[index].layer != layer) continue;
    program_.add(AttentionScores{.q = q,
                                 .cache = caches.cross,
                                 .layer = layer,
                                 .head = scored.heads[index].head,
                                 .slot_mapping = rows.cross_slots,
                                 .scale = attention_scale,
                                 .out = scored.scores.row_range(static_cast<int64_t>(index) * q.rows, q.rows)});
  }

  const Tensor attended = activations(residual.rows, residual.cols);
  program_.add(CachedAttention{.q = q,
                               .cache = caches.cross,
                               .layer = layer,
                               .slot_mapping = rows.cross_slots,
                               .group = rows.cross_group,
                               .scale = attention_scale,
                               .out = attended});
  add_projection(attended, weights.out, residual);
}

}  // namespace pinna::whisper
