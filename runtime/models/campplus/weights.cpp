#include "models/campplus/weights.h"

#include <algorithm>
#include <cmath>

#include "models/weight_loading.h"

namespace pinna::campplus {
namespace {

constexpr const char* embedding_name = "xvector.dense.linear.weight";
constexpr int64_t max_width = 4096;

using Shape = std::vector<int64_t>;

// How a layer is stored. The weights are [out, in, time] or [out, in, frequency, time].
struct StoredLayer {
  std::string name;
  Shape shape;
  std::string norm;  // This batch norm follows the layer, unless the name is empty.
  bool has_bias = false;
  bool may_quantise = true;
  int64_t bands = 1;  // If the shape has no frequency axis, each input channel may still be this many bands.
};

// PyTorch has [in, frequency, time] in a row, and Conv takes [time, frequency, in].
HostMatrix taps_outermost_in_2d(const HostMatrix& stored, int64_t bands, int64_t times) {
  HostMatrix by_time = taps_outermost(stored, times);
  by_time.rows *= times;
  by_time.cols /= times;
  HostMatrix result = taps_outermost(by_time, bands);
  result.rows = stored.rows;
  result.cols = stored.cols;
  return result;
}

// Walks the network's layers and checks their shapes. If it is given an uploader, it also puts them on the device.
class Loader {
 public:
  Loader(const TensorIndex& tensors, const std::string& source, Precision precision, const WeightUploader* uploader)
      : tensors_(tensors), source_(source), precision_(precision), uploader_(uploader) {}

  NetworkWeights network(int64_t width) {
    NetworkWeights weights;
    weights.front_in = layer({"head.conv1", {front_channels, 1, 3, 3}, "head.bn1", false, false});
    for (const char* stage : {"head.layer1.", "head.layer2."}) {
      weights.front_blocks.push_back(residual_block(concat(stage, "0."), true));
      weights.front_blocks.push_back(residual_block(concat(stage, "1."), false));
    }
    weights.front_out = front_layer("head.conv2", "head.bn2", 3);
    weights.tdnn = layer({.name = "xvector.tdnn.linear",
                          .shape = {bottleneck, front_channels * front_bands, tdnn_kernel},
                          .norm = "xvector.tdnn.nonlinear.batchnorm",
                          .bands = front_bands});
    int64_t channels = bottleneck;
    for (size_t index = 0; index < block_layers.size(); ++index) {
      weights.blocks.push_back(dense_block(index, channels));
      channels = (channels + block_layers.at(index) * growth) / 2;
    }
    weights.embedding = layer({"xvector.dense.linear", {width, 2 * pooled_channels, 1}, last_norm, false, false});
    return weights;
  }

 private:
  static constexpr const char* last_norm = "xvector.dense.nonlinear.batchnorm";  // It has no weight and no bias.

  Layer front_layer(const std::string& name, const std::string& norm, int64_t kernel) {
    return layer({name, {front_channels, front_channels, kernel, kernel}, norm});
  }

  ResidualBlock residual_block(const std::string& prefix, bool halves) {
    return {front_layer(prefix + "conv1", prefix + "bn1", 3), front_layer(prefix + "conv2", prefix + "bn2", 3),
            halves ? front_layer(prefix + "shortcut.0", prefix + "shortcut.1", 1) : Layer{}};
  }

  DenseBlock dense_block(size_t index, int64_t channels) {
    DenseBlock block;
    for (int64_t number = 1; number <= block_layers.at(index); ++number, channels += growth) {
      const std::string prefix = concat("xvector.block", index + 1, ".tdnnd", number, ".");
      block.layers.push_back({affine(prefix + "nonlinear1.batchnorm", channels),
                              layer({prefix + "linear1", {bottleneck, channels, 1}, prefix + "nonlinear2.batchnorm"}),
                              layer({prefix + "cam_layer.linear_local", {growth, bottleneck, 3}}),
                              layer({prefix + "cam_layer.linear1", {bottleneck / 2, bottleneck, 1}, "", true, false}),
                              layer({prefix + "cam_layer.linear2", {growth, bottleneck / 2, 1}, "", true, false})});
    }
    const std::string prefix = concat("xvector.transit", index + 1, ".");
    block.transit_norm = affine(prefix + "nonlinear.batchnorm", channels);
    const bool is_last = index + 1 == block_layers.size();
    block.transit =
        layer({prefix + "linear", {channels / 2, channels, 1}, is_last ? "xvector.out_nonlinear.batchnorm" : ""});
    return block;
  }

  // Without an uploader, this only checks the shape, and returns nothing.
  std::vector<float> read(const std::string& name, const Shape& shape) const {
    const auto found = tensors_.find(name);
    if (found == tensors_.end()) fail(ErrorCode::model_format, source_, ": is incomplete: it lacks the weight ", name);
    if (found->second.shape != shape) {
      fail(ErrorCode::model_format, source_, ": has the shape ", shape_text(found->second.shape), " for ", name,
           ", and CAM++ needs ", shape_text(shape));
    }
    return uploader_ != nullptr ? found->second.read(uploader_->stop()).to_floats() : std::vector<float>();
  }

  BatchNorm batch_norm(const std::string& name, int64_t channels) const {
    const std::vector<float> means = read(name + ".running_mean", {channels});
    const std::vector<float> variances = read(name + ".running_var", {channels});
    if (name == last_norm)
      return BatchNorm::fold(std::vector<float>(channels, 1), std::vector<float>(channels), means, variances);
    return BatchNorm::fold(read(name + ".weight", {channels}), read(name + ".bias", {channels}), means, variances);
  }

  void check_finite(const std::vector<float>& values, const std::string& name) const {
    if (std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) return;
    fail(ErrorCode::model_format, source_, ": is damaged: ", name, " has a value that is not finite");
  }

  Tensor upload(const std::vector<float>& values, const std::string& name) const {
    if (uploader_ == nullptr) return {};
    check_finite(values, name);
    return uploader_->upload(values);
  }

  Affine affine(const std::string& name, int64_t channels) const {
    const BatchNorm norm = batch_norm(name, channels);
    return {upload(norm.scale, name), upload(norm.shift, name)};
  }

  Layer layer(const StoredLayer& stored) {
    const int64_t rows = stored.shape[0];
    std::vector<float> values = read(stored.name + ".weight", stored.shape);
    BatchNorm norm{std::vector<float>(rows, 1)};
    if (!stored.norm.empty()) norm = batch_norm(stored.norm, rows);
    if (stored.has_bias) norm.shift = read(stored.name + ".bias", {rows});
    if (uploader_ == nullptr) return {};

    const int64_t cols = std::ssize(values) / rows;
    for (size_t index = 0; index < values.size(); ++index) values[index] *= norm.scale[index / cols];
    check_finite(values, stored.name);
    const Precision precision = stored.may_quantise ? precision_ : std::min(precision_, Precision::balanced);
    const int64_t bands = stored.shape.size() == 4 ? stored.shape[2] : stored.bands;
    HostMatrix matrix = taps_outermost_in_2d(HostMatrix::from_floats(values, rows, cols), bands, stored.shape.back());
    return {uploader_->pack(std::move(matrix), precision, WeightUse::many_rows), upload(norm.shift, stored.name)};
  }

  const TensorIndex& tensors_;
  const std::string& source_;
  Precision precision_;
  const WeightUploader* uploader_;
};

}  // namespace

bool Checkpoint::recognises(const TensorIndex& tensors) {
  return tensors.contains("xvector.block1.tdnnd1.cam_layer.linear_local.weight");
}

Checkpoint::Checkpoint(TensorIndex tensors, std::string source)
    : tensors_(std::move(tensors)), source_(std::move(source)) {
  const auto embedding = tensors_.find(embedding_name);
  if (embedding != tensors_.end() && !embedding->second.shape.empty()) {
    width_ = std::min(embedding->second.shape[0], max_width);
  }
  Loader(tensors_, source_, Precision::exact, nullptr).network(width_);
}

NetworkWeights Checkpoint::load(Precision precision, DeviceQueue& queue, const JobContext& job_context) const {
  const WeightUploader uploader(queue, job_context);
  return Loader(tensors_, source_, precision, &uploader).network(width_);
}

}  // namespace pinna::campplus
