#include "models/campplus/network.h"

namespace pinna::campplus {
namespace {

constexpr ConvAxis centred(int64_t kernel, int64_t stride = 1, int64_t dilation = 1) {
  const int64_t padding = kernel / 2 * dilation;
  return {kernel, stride, dilation, padding, padding};
}

}  // namespace

Tensor Network::convolve(const Tensor& x, const Layer& layer, const ConvShape& shape, Activation activation) {
  const int64_t rows = shape.batches * shape.time.outputs(shape.frames_of(x)) * shape.out_width();
  Tensor out = program_.scratch(activations_, rows, layer.weights->shape.rows);
  program_.add(
      Conv{.x = x, .weights = layer.weights, .shape = shape, .bias = layer.bias, .activation = activation, .out = out});
  return out;
}

Tensor Network::project(const Tensor& x, const Layer& layer, Activation activation) {
  Tensor out = program_.scratch(activations_, x.rows, layer.weights->shape.rows);
  program_.add(Linear{.x = x, .weights = layer.weights, .bias = layer.bias, .activation = activation, .out = out});
  return out;
}

Tensor Network::rectify(const Tensor& x, const Affine& norm) {
  Tensor out = program_.scratch(activations_, x.rows, x.cols);
  program_.add(Activate{.x = x, .weight = norm.scale, .bias = norm.shift, .form = Activation::relu, .out = out});
  return out;
}

Tensor Network::mean(const Tensor& x, int64_t sequences, const Tensor& lengths) {
  Tensor out = program_.scratch(DType::f32, sequences, x.cols);
  program_.add(Moments{.x = x, .batches = sequences, .lengths = lengths, .mean = out});
  return out;
}

// Returns a row for each frame, which holds the channels of each band in turn.
Tensor Network::front_end(const Clips& clips) {
  int64_t bands = mels;
  const auto square = [&](int64_t kernel, int64_t band_stride) {
    return ConvShape{centred(kernel), centred(kernel, band_stride), bands, clips.count, clips.lengths};
  };
  Tensor x = convolve(clips.features.reshaped(clips.features.rows * mels, 1), weights_.front_in, square(3, 1),
                      Activation::relu);
  for (const ResidualBlock& block : weights_.front_blocks) {
    const int64_t stride = block.shortcut.weights ? 2 : 1;
    const Tensor hidden = convolve(x, block.first, square(3, stride), Activation::relu);
    if (block.shortcut.weights) x = convolve(x, block.shortcut, square(1, stride), Activation::none);
    bands /= stride;
    const Tensor branch = convolve(hidden, block.second, square(3, 1), Activation::none);
    program_.add(Add{.x = branch, .y = x, .activation = Activation::relu, .out = branch});
    x = branch;
  }
  x = convolve(x, weights_.front_out, square(3, 2), Activation::relu);
  return x.reshaped(clips.features.rows, front_bands * front_channels);
}

void Network::dense_layer(const Tensor& x, const DenseLayer& layer, int64_t dilation, const Clips& clips,
                          const Tensor& out) {
  const Tensor hidden = project(rectify(x, layer.norm), layer.narrow, Activation::relu);
  const Tensor clip_means = mean(hidden, clips.count, clips.subsampled_lengths);
  const int64_t segments = clips.segment_lengths.rows;
  const Tensor segment_means = segments == clips.count ? clip_means : mean(hidden, segments, clips.segment_lengths);
  const Tensor context = program_.scratch(activations_, segments, bottleneck);
  program_.add(Add{.x = segment_means, .y = clip_means, .out = context});
  const Tensor mask = project(project(context, layer.mask_hidden, Activation::relu), layer.mask, Activation::sigmoid);

  const ConvShape shape{.time = centred(3, 1, dilation), .batches = clips.count, .lengths = clips.subsampled_lengths};
  program_.add(Multiply{.x = convolve(hidden, layer.local, shape, Activation::none), .y = mask, .out = out});
}

Tensor Network::encode(const Clips& clips) {
  const ConvShape shape{.time = centred(tdnn_kernel, subsampling), .batches = clips.count, .lengths = clips.lengths};
  Tensor x = convolve(front_end(clips), weights_.tdnn, shape, Activation::relu);
  for (size_t index = 0; index < weights_.blocks.size(); ++index) {
    const DenseBlock& block = weights_.blocks[index];
    // Each layer reads the columns that are filled so far, and fills the next ones.
    const Tensor all = program_.scratch(activations_, x.rows, x.cols + std::ssize(block.layers) * growth);
    program_.add(Copy{x, all.column_range(0, x.cols)});
    int64_t filled = x.cols;
    for (const DenseLayer& layer : block.layers) {
      dense_layer(all.column_range(0, filled), layer, block_dilations.at(index), clips,
                  all.column_range(filled, growth));
      filled += growth;
    }
    const bool is_last = index + 1 == weights_.blocks.size();
    x = project(rectify(all, block.transit_norm), block.transit, is_last ? Activation::relu : Activation::none);
  }
  return x;
}

void Network::pool(const Tensor& frames, const Tensor& lengths, const Tensor& embeddings) {
  const Tensor statistics = program_.scratch(DType::f32, embeddings.rows, 2 * pooled_channels);
  program_.add(Moments{.x = frames,
                       .batches = embeddings.rows,
                       .lengths = lengths,
                       .correction = 1,
                       .mean = statistics.column_range(0, pooled_channels),
                       .deviation = statistics.column_range(pooled_channels, pooled_channels)});
  const Layer& layer = weights_.embedding;
  program_.add(Linear{.x = statistics, .weights = layer.weights, .bias = layer.bias, .out = embeddings});
}

}  // namespace pinna::campplus
