#include "models/parakeet/network.h"

#include <cmath>
#include <utility>

namespace pinna::parakeet {
namespace {

int64_t attention_cache_size(const Config& config, int64_t chunk) {
  return config.cached_frames(chunk) * 2 * config.width;
}
int64_t convolution_cache_size(const Config& config) { return (config.conv_kernel - 1) * config.width; }

}  // namespace

SequenceTable::SequenceTable(Device& device, const Config& config, int64_t max_sequences)
    : config_(config),
      max_sequences_(max_sequences),
      table_(device.tensor(DType::i32, (leading_fields + config.stages()) * max_sequences, 1)) {}

void SequenceTable::upload(std::span<const Sequence> sequences, Device& device) const {
  std::vector<int32_t> values(table_.rows);
  for (int64_t index = 0; index < std::ssize(sequences); ++index) {
    const Sequence& sequence = sequences[index];
    std::vector<int64_t> fields = {sequence.first_key, sequence.keys, sequence.prompt};
    for (int64_t stage = 0; stage < config_.stages(); ++stage) {
      fields.push_back(config_.subsampled(sequence.feature_frames, stage));
    }
    for (int64_t field = 0; field < std::ssize(fields); ++field) values[field * max_sequences_ + index] = fields[field];
  }
  device.upload(values.data(), table_);
}

int64_t stream_cache_size(const Config& config, int64_t chunk) {
  return config.layers * (attention_cache_size(config, chunk) + convolution_cache_size(config));
}

Network::Network(Program& program, const ModelWeights& weights, const Device& device, const SequenceTable& table,
                 int64_t sequences)
    : program_(program),
      weights_(weights),
      config_(weights.config),
      activation_type_(device.activation_type(weights.precision)),
      table_(table),
      sequences_(sequences) {}

Tensor Network::project(const Tensor& x, const Linear& layer) {
  Tensor out = activations(x.rows, layer.weights->shape.rows);
  program_.add(applied(layer, x, out));
  return out;
}

void Network::add_projection(const Tensor& x, Linear layer, const Tensor& residual) {
  layer.residual = residual;
  program_.add(applied(std::move(layer), x, residual));
}

void Network::subsample_group(const Tensor& features, int64_t first, int64_t count, const Tensor& out) {
  const auto shape_of = [&](int64_t stage) {
    return ConvShape{.time = config_.subsampling_axis(),
                     .frequency = config_.subsampling_axis(),
                     .width = config_.subsampled(config_.mels, stage),
                     .batches = count,
                     .lengths = table_.frames_before_stage(stage).row_range(first, count)};
  };
  const auto result_of = [&](int64_t stage) {
    const int64_t frames = config_.subsampled(features.rows / count, stage + 1);
    return activations(count * frames * config_.subsampled(config_.mels, stage + 1), config_.channels);
  };
  Tensor x = result_of(0);
  const Conv first_conv{.x = features.reshaped(features.rows * features.cols, 1),
                        .weights = weights_.first_conv.weights,
                        .shape = shape_of(0),
                        .bias = weights_.first_conv.bias,
                        .activation = Activation::relu};
  for (int64_t stage = 1; stage < config_.stages(); ++stage) {
    auto [depthwise, pointwise] = weights_.stages[stage - 1];
    if (stage == 1) depthwise.source = first_conv;
    depthwise.x = x;
    depthwise.shape = shape_of(stage);
    depthwise.out = result_of(stage);
    program_.add(depthwise);
    x = stage + 1 < config_.stages() ? result_of(stage) : out;
    pointwise.activation = Activation::relu;
    program_.add(applied(pointwise, depthwise.out, x));
  }
}

// The first convolution's result is by far the largest tensor, so the sequences pass through the convolutions in groups
// of a window's length at most.
Tensor Network::subsample(const Tensor& features) {
  const int64_t feature_frames = features.rows / sequences_;
  const int64_t frames = config_.subsampled(feature_frames);
  const int64_t bands = config_.subsampled(config_.mels);
  const Tensor convolved = activations(sequences_ * frames * bands, config_.channels);
  const int64_t group = std::max<int64_t>(window_frames / frames, 1);
  for (int64_t first = 0; first < sequences_; first += group) {
    const int64_t count = std::min(group, sequences_ - first);
    subsample_group(features.row_range(first * feature_frames, count * feature_frames), first, count,
                    convolved.row_range(first * frames * bands, count * frames * bands));
  }
  Tensor x = program_.scratch(DType::f32, sequences_ * frames, config_.width);
  program_.add(applied(weights_.subsampled, convolved.reshaped(x.rows, bands * config_.channels), x));
  if (config_.scales_input) program_.add(Multiply{.x = x, .scale = std::sqrt(static_cast<float>(x.cols)), .out = x});
  return x;
}

// Returns each stream's cached frames followed by its frames of `x`, and leaves the latest of all those in the cache.
Tensor Network::after_cache(const Tensor& x, const Tensor& cache) {
  Tensor fresh = x;
  if (!x.dense()) {
    fresh = activations(x.rows, x.cols);
    program_.add(Copy{x, fresh});
  }
  fresh = fresh.reshaped(sequences_, x.rows / sequences_ * x.cols);
  const Tensor joined = activations(sequences_, cache.cols + fresh.cols);
  program_.add(Copy{cache, joined.column_range(0, cache.cols)});
  program_.add(Copy{fresh, joined.column_range(cache.cols, fresh.cols)});
  program_.add(Copy{joined.column_range(fresh.cols, cache.cols), cache});
  return joined.reshaped(sequences_ * joined.cols / x.cols, x.cols);
}

void Network::add_attention(const Tensor& x, const ConformerLayer& layer, const Tensor& cache,
                            const Tensor& sinusoids) {
  const int64_t width = config_.width;
  const Tensor qkv = project(x, layer.qkv);
  const Tensor kv = cache ? after_cache(qkv.column_range(width, 2 * width), cache) : qkv.column_range(width, 2 * width);
  const int64_t keys = kv.rows / sequences_;
  Attention op{.q = qkv.column_range(0, width),
               .k = kv.column_range(0, width),
               .v = kv.column_range(width, width),
               .heads = config_.heads,
               .batches = sequences_,
               .scale = 1 / std::sqrt(static_cast<float>(width) / static_cast<float>(config_.heads)),
               .lengths = of_batch(table_.keys()),
               .positions = sinusoids ? project(sinusoids, layer.relative)
                                      : layer.positions.row_range(max_window_frames - keys, 2 * keys - 1),
               .position_bias = layer.position_bias,
               .out = activations(x.rows, width)};
  if (cache) {
    op.first_keys = of_batch(table_.first_keys());
  } else if (config_.is_cache_aware()) {
    const int64_t chunk = config_.chunk_sizes.front();
    op.window = AttentionWindow{.before = config_.left_context / chunk, .after = 0, .chunk = chunk};
  }
  program_.add(op);
  add_projection(op.out, layer.attention_out, x);
}

void Network::add_convolution(const Tensor& x, const ConformerLayer& layer, const Tensor& cache) {
  DepthwiseConv op = layer.depthwise;
  op.x = project(x, layer.gated);
  op.gated = !cache;
  if (cache) {
    // The cache holds frames that have passed the gate.
    const Tensor gated = activations(x.rows, x.cols);
    program_.add(Glu{.x = op.x, .form = Activation::sigmoid, .out = gated});
    op.x = after_cache(gated, cache);
  }
  op.shape = {.time = {.kernel = config_.conv_kernel}, .batches = sequences_};
  op.out = activations(x.rows, x.cols);
  if (config_.is_cache_aware()) {
    // A causal convolution never reads the padding that follows a sequence.
    op.shape.time.padding_before = cache ? 0 : config_.conv_kernel - 1;
    program_.add(op);
    program_.add(LayerNorm{.x = op.out, .norm = layer.conv_norm, .out = op.out});
    program_.add(Activate{.x = op.out, .form = Activation::silu, .out = op.out});
  } else {
    op.shape.time.padding_before = op.shape.time.padding_after = config_.conv_kernel / 2;
    op.shape.lengths = of_batch(table_.keys());
    op.activation = Activation::silu;
    program_.add(op);
  }
  add_projection(op.out, layer.conv_out, x);
}

void Network::add_layer(const Tensor& x, const ConformerLayer& layer, const Caches& caches, const Tensor& sinusoids) {
  add_projection(project(x, layer.first.expand), layer.first.contract, x);
  add_attention(x, layer, caches.attention, sinusoids);
  add_convolution(x, layer, caches.convolution);
  add_projection(project(x, layer.second.expand), layer.second.contract, x);
  program_.add(LayerNorm{.x = x, .norm = layer.out_norm, .out = x});
}

void Network::encode_clips(const Tensor& x, int64_t layers, const Tensor& sinusoids) {
  for (const ConformerLayer& layer : std::span(weights_.layers).first(layers)) add_layer(x, layer, {}, sinusoids);
}

void Network::encode_chunks(const Tensor& x, const Tensor& caches) {
  int64_t column = 0;
  const auto take = [&](int64_t size) { return caches.column_range(std::exchange(column, column + size), size); };
  for (const ConformerLayer& layer : weights_.layers) {
    const Caches own{take(attention_cache_size(config_, x.rows / sequences_)), take(convolution_cache_size(config_))};
    add_layer(x, layer, own, {});
  }
}

void Network::head(const Tensor& x, const Tensor& out) {
  Tensor frames = x;
  if (config_.prompts > 0) {
    const Tensor biases = program_.scratch(DType::f32, sequences_, config_.prompt_width);
    program_.add(
        Gather{.x = weights_.prompt_biases, .indices = of_batch(table_.prompts()), .axis = Axis::rows, .out = biases});
    const Tensor hidden = project(x, weights_.prompt_expand);
    program_.add(Add{.x = hidden, .y = biases, .activation = Activation::relu, .out = hidden});
    frames = project(hidden, weights_.prompt_contract);
  }
  program_.add(applied(weights_.head, frames, out));
  if (!config_.is_transducer()) program_.add(Softmax{.x = out, .log = true, .out = out});
}

}  // namespace pinna::parakeet
