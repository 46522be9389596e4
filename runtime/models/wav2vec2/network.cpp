#include "models/wav2vec2/network.h"

#include <cmath>

#include "compute/grouped_conv.h"

namespace pinna::wav2vec2 {
namespace {

Linear linear(const Tensor& x, const Projection& projection, const Tensor& out) {
  return {.x = x, .norm = projection.norm, .weights = projection.weights, .bias = projection.bias, .out = out};
}

}  // namespace

Network::Network(Program& program, const Config& config, const ModelWeights& weights, const Device& device,
                 NetworkInput input)
    : program_(program),
      config_(config),
      weights_(weights),
      activation_type_(device.activation_type(weights.precision)),
      input_(std::move(input)) {}

void Network::write_hidden_state(size_t layers, const Tensor& out) {
  const Tensor encoded = encode(layers);
  if (layers == weights_.layers.size()) {
    program_.add(LayerNorm{.x = encoded, .norm = weights_.final_norm, .out = out});
  } else if (!config_.pre_norm) {
    program_.add(LayerNorm{.x = encoded, .norm = weights_.layers[layers].attention.norm, .out = out});
  } else {
    program_.add(Copy{.x = encoded, .out = out});
  }
}

void Network::write_logits(const Tensor& out) {
  const Tensor encoded = encode(weights_.layers.size());
  program_.add(linear(encoded, weights_.head, out));
}

Tensor Network::extract_features() {
  const Activation activation = config_.conv_activation;
  Tensor x = input_.samples;
  for (size_t index = 0; index < config_.convs.size(); ++index) {
    const auto& [channels, axis] = config_.convs[index];
    const auto& [projection, norm] = weights_.convs[index];
    const Tensor out = program_.scratch(activation_type_, axis.outputs(x.rows), channels);
    program_.add(Conv{.x = x,
                      .weights = projection.weights,
                      .shape = {.time = axis},
                      .bias = projection.bias,
                      .activation = norm ? Activation::none : activation,
                      .out = out});
    x = out;
    if (config_.conv_layer_norm) {
      program_.add(LayerNorm{.x = x, .norm = norm, .out = x});
      program_.add(Activate{.x = x, .form = activation, .out = x});
    } else if (norm) {
      program_.add(GroupNorm{.x = x,
                             .groups = channels,
                             .lengths = input_.first_conv_frames,
                             .norm = norm,
                             .activation = activation,
                             .out = x});
    }
  }
  return x;
}

// Projects the features to the transformer's width, and adds the positional convolution's result.
Tensor Network::embed(const Tensor& features) {
  const Tensor projected = program_.scratch(DType::f32, features.rows, config_.width);
  program_.add(linear(features, weights_.projection, projected));
  const int64_t kernel = config_.position_kernel;
  const ConvAxis axis{.kernel = kernel, .padding_before = kernel / 2, .padding_after = (kernel - 1) / 2};
  Tensor embedded = program_.scratch(DType::f32, features.rows, config_.width);
  add_grouped_conv(program_,
                   {.x = projected,
                    .shape = {.time = axis, .lengths = input_.frames},
                    .bias = weights_.position_bias,
                    .activation = config_.conv_activation,
                    .residual = projected,
                    .out = embedded},
                   weights_.position_groups);
  return embedded;
}

Tensor Network::encode(size_t layers) {
  Tensor residual = embed(extract_features());
  for (const Layer& layer : std::span(weights_.layers).first(layers)) {
    add_attention(residual, layer.attention);
    add_mlp(residual, layer.mlp, config_.activation);
    if (layer.adapter.norm) add_mlp(residual, layer.adapter, Activation::relu);
  }
  return residual;
}

void Network::add_attention(const Tensor& residual, const Block& block) {
  const int64_t width = config_.width;
  const int64_t head_size = width / config_.heads;
  const Tensor qkv = start_block(residual, block, Activation::none);
  const Tensor attended = program_.scratch(activation_type_, residual.rows, width);
  program_.add(Attention{.q = qkv.column_range(0, width),
                         .k = qkv.column_range(width, width),
                         .v = qkv.column_range(2 * width, width),
                         .heads = config_.heads,
                         .scale = 1 / std::sqrt(static_cast<float>(head_size)),
                         .lengths = input_.frames,
                         .out = attended});
  finish_block(attended, block, residual);
}

void Network::add_mlp(const Tensor& residual, const Block& block, Activation activation) {
  finish_block(start_block(residual, block, activation), block, residual);
}

Tensor Network::start_block(const Tensor& residual, const Block& block, Activation activation) {
  const Tensor out = program_.scratch(activation_type_, residual.rows, block.in.weights->shape.rows);
  Linear op = linear(residual, block.in, out);
  op.activation = activation;
  program_.add(op);
  if (!config_.pre_norm) program_.add(LayerNorm{.x = residual, .norm = block.norm, .out = residual});
  return op.out;
}

void Network::finish_block(const Tensor& x, const Block& block, const Tensor& residual) {
  Linear op = linear(x, block.out, residual);
  op.residual = residual;
  program_.add(op);
}

}  // namespace pinna::wav2vec2
